"""The two bases of every public model."""

from collections.abc import Sequence
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, model_validator

from rugosity.core.errors import unknown_name

MAX_COORDINATE = 2**31 - 1


class Options(BaseModel):
    """What a caller sends: strict, immutable and hashable."""

    # Deferred, so that a program pays only for the models that it uses.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_strays(cls, data: Any) -> Any:
        for name, value in data.items() if isinstance(data, dict) else ():
            field = cls.model_fields.get(name)
            if field is None:
                raise ValueError(unknown_name("field", str(name), cls.model_fields))
            # Text must convert, for the shorthand's sake, but pydantic would also read true as 1.
            if isinstance(value, bool) and field.annotation in (int, float, int | None, float | None):
                raise ValueError(f"{name} takes a number, not true or false.")
        return data


class Reply(BaseModel):
    """What a caller gets. Unknown fields are ignored, so that an older client reads a newer server."""

    model_config = ConfigDict(defer_build=True)


OptionsT = TypeVar("OptionsT", bound=Options)
ReplyT = TypeVar("ReplyT", bound=Reply)


def _is_none(value: object) -> bool:
    return value is None


class Box(Reply):
    """A rectangle in pixels of the upright image, from its top left corner. In a volume it has a depth."""

    x: int
    y: int
    width: int
    height: int
    z: int | None = Field(default=None, exclude_if=_is_none, description="In a volume, the first slice.")
    depth: int | None = Field(default=None, exclude_if=_is_none, description="In a volume, the slices.")

    @classmethod
    def of(cls, slices: Sequence[slice]) -> Self:
        """From slices of (y, x) or (z, y, x)."""
        deep, y, x = slices[0], slices[-2].start, slices[-1].start
        z, depth = (deep.start, deep.stop - deep.start) if len(slices) == 3 else (None, None)
        return cls(x=x, y=y, width=slices[-1].stop - x, height=slices[-2].stop - y, z=z, depth=depth)

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.height, self.width) if self.depth is None else (self.depth, self.height, self.width)

    @property
    def slices(self) -> tuple[slice, ...]:
        flat = slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)
        return flat if self.z is None or self.depth is None else (slice(self.z, self.z + self.depth), *flat)


class Notice(Reply):
    """A result that is right by its definition but easy to misread."""

    code: str
    detail: str


Coordinate = Annotated[int, Field(ge=0, le=MAX_COORDINATE)]
Length = Annotated[int, Field(ge=1, le=MAX_COORDINATE)]
