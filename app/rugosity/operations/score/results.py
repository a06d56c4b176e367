"""The reply to a scoring request."""

from typing import Any, Literal, Self

from pydantic import Field

from rugosity.core.errors import RugosityError
from rugosity.core.model import Box, Notice, Reply
from rugosity.operations.classify.prediction import RegionPrediction
from rugosity.operations.defects.results import DefectResult
from rugosity.operations.image_info import ImageInfo


class RegionResult(Reply):
    id: str
    frame: int = Field(description="The flat index in file order. Of a row that spans frames, the first.")
    channel: str | None = Field(None, description="Its name, or else its index. Null under `each`.")
    z: int | None = Field(None, description="The slice, for a plane of a file that has this axis.")
    t: int | None = Field(None, description="The time point, for a file that has this axis.")
    segment: str | None = Field(None, description="For a grid's cell, the mask's segment that it lies in.")
    box: Box
    pixel_count: int = Field(
        description="Inside pixels of the image, less those that a `keep` step leaves out."
    )
    features: dict[str, float | None] = Field(description="Every requested key, in request order.")
    undefined: dict[str, Notice] = Field(description="The reason for each null feature.")
    warnings: list[str] = Field(description="The codes of the reply's warnings that concern this region.")
    prediction: RegionPrediction | None = Field(
        None, description="With a `model`, unless every feature is null."
    )


class Column(Reply):
    """Where a feature comes from."""

    measure: str
    revision: int
    output: str
    scale: int
    channel: str | None = Field(None, description="Set when `decode.channel` is `each`.")
    params: dict[str, Any] = Field(description="The parameters that differ from their defaults.")
    preprocess: list[dict[str, Any]] = Field(default_factory=list, description="The measure's own steps.")
    dimensions: Literal[2, 3] = Field(2, description="3 if the measure looks across a volume's slices.")
    by_slice: bool = Field(
        False, description="A volume's slices were measured in 2-D, then averaged or merged."
    )
    ibsi: str | None = Field(None, description="IBSI's identifier of the feature, if it has one.")


class Piece(Reply):
    """A slide's rows are streamed in pieces, in order. A piece of bare glass has none."""

    index: int = Field(description="From 0.")
    count: int

    @property
    def is_last(self) -> bool:
        return self.index == self.count - 1


class ScoreResult(Reply):
    image: ImageInfo
    regions: list[RegionResult]
    defects: DefectResult | None = None
    columns: dict[str, Column]
    options: dict[str, Any] = Field(description="Fully resolved. Post it back for the same numbers.")
    warnings: list[Notice]
    version: str
    piece: Piece | None = Field(
        None,
        exclude_if=lambda piece: piece is None,
        description="Set if these are only some of a slide's rows.",
    )


class BatchItem(Reply):
    """One image of a batch: its result, or its own error."""

    index: int = Field(description="The image's place in the request, from 0.")
    file: str
    result: ScoreResult | None = None
    error: Notice | None = None

    @classmethod
    def of(cls, index: int, name: str, outcome: ScoreResult | RugosityError) -> Self:
        file = name.encode(errors="backslashreplace").decode()  # A path need not be valid text.
        if isinstance(outcome, RugosityError):
            return cls(index=index, file=file, error=Notice(code=outcome.code, detail=outcome.detail))
        return cls(index=index, file=file, result=outcome)


class BatchEnd(Reply):
    """The last line of a batch. A stream without it was cut."""

    done: bool = True
    count: int
    failed: int
