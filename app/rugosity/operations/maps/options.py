"""The options and the reply of a feature map."""

from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, PlainSerializer, PlainValidator, field_validator, model_validator

from rugosity.core.arrays import Floats
from rugosity.core.errors import unknown_name
from rugosity.core.model import Box, Notice, Reply
from rugosity.operations.image_info import ImageInfo
from rugosity.options.inputs import Dimensions, InputOptions
from rugosity.options.parsing import expand_kinds
from rugosity.options.selection import MeasureChoice
from rugosity.regions.steps import Step

_Rows = list[list[float | None]] | list[list[list[float | None]]]


class MapOptions(InputOptions):
    """Which feature to map, over which windows."""

    measure: MeasureChoice = Field(
        "first_order",
        validate_default=True,
        description="One measure, at one scale.",
    )
    output: str | None = Field(None, description="Which of its outputs to map. By default, the first.")
    window: int = Field(16, ge=1, le=65_536, description="The side of the square or cubic window, in pixels.")
    stride: int | None = Field(
        None, ge=1, le=65_536, description="Pixels from one window to the next. By default, half a window."
    )
    overlay: bool = Field(False, description="In a PNG, let the image show through the colors.")
    dimensions: Dimensions = None
    preprocess: tuple[Step, ...] = Field(
        (), max_length=32, fail_fast=True, description="Steps for the entire image, which must keep its grid."
    )

    @field_validator("preprocess", mode="before")
    @classmethod
    def _expand_shorthand(cls, steps: Any) -> Any:
        return expand_kinds(steps)

    @property
    def steps(self) -> tuple[Step, ...]:
        return self.preprocess + self.measure.preprocess

    @model_validator(mode="after")
    def _names_one_feature(self) -> Self:
        selection, offered = self.measure, self.measure.params.outputs()
        if self.output is not None and self.output not in offered:
            raise ValueError(unknown_name(f"{selection.name} output", self.output, offered))
        usual = selection.params.usual_outputs()
        if len(selection.scales) > 1 or selection.outputs not in (usual, (self.chosen_output,)):
            raise ValueError("A map shows one feature. Give the measure one scale and one output.")
        return self

    @property
    def chosen_output(self) -> str:
        return self.output or self.measure.outputs[0]

    @property
    def chosen_stride(self) -> int:
        return self.stride or max(1, self.window // 2)


def _to_array(rows: Any) -> Floats:
    return np.asarray(rows, np.float64)  # None becomes NaN.


def _to_rows(values: Floats) -> _Rows:
    cells = values.astype(object)
    cells[np.isnan(values)] = None
    rows: _Rows = cells.tolist()
    return rows


class FeatureMap(Reply):
    """Cell (i, j) is the square window whose top left pixel is in row y[i] and column x[j] of the image.

    In a volume, cell (k, i, j) is the cube that also begins in slice z[k].
    """

    image: ImageInfo
    feature: str = Field(description="The feature's key, as in a score.")
    unit: str
    window: int = Field(description="The side of each cell's window, in pixels.")
    stride: int
    x: list[int] = Field(description="The left edge of each column of windows.")
    y: list[int] = Field(description="The top edge of each row of windows.")
    z: list[int] | None = Field(None, description="For a volume, the first slice of each layer of windows.")
    values: Annotated[
        Floats,
        PlainValidator(_to_array, json_schema_input_type=_Rows),
        PlainSerializer(_to_rows, when_used="json"),
    ] = Field(description="Rows of cells, null where a window has no value. In Python, an array with NaN.")
    sliding_note: str = Field(description="How a cell differs from a score of its window alone, if it does.")
    options: dict[str, Any] = Field(description="Fully resolved. Post it back for the same numbers.")
    warnings: list[Notice]
    version: str

    def box(self, row: int, column: int, layer: int = 0) -> Box:
        """Where a cell's window lies in the image."""
        corner = [*([self.z[layer]] if self.z else []), self.y[row], self.x[column]]
        return Box.of([slice(start, start + self.window) for start in corner])

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, FeatureMap):
            return NotImplemented
        rest, other_rest = (reply.model_dump(exclude={"values"}) for reply in (self, other))
        return rest == other_rest and np.array_equal(self.values, other.values, equal_nan=True)
