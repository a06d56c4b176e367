"""The pixels that a measure sees."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar

from rugosity.core.arrays import Array, Mask


class Surroundings(NamedTuple):
    """The image in and around a region, after its steps, for a measure that has a `reach`."""

    pixels: Array
    """Pixel values, inside the mask or not, in any real dtype and layout."""
    valid: Mask | None
    """False where the image has no value. None if it has one everywhere."""
    corner: tuple[int, ...]
    """Where the region's first pixel lies in `pixels`."""


@dataclass(slots=True, eq=False)
class Patch:
    """One region at one scale, in one of four forms. `numerics.patches` builds it.

    A pixel's value is `offset + stored / gain`. Kernels work on the stored numbers, which stay integers
    at every scale of an integer image because a coarse pixel is stored as its block's sum.
    """

    pixels: Array
    """Read-only, C-ordered uint8, uint16, float32 or float64; finite; 0 outside the mask.

    Its axes are (y, x) or (z, y, x).
    float32 only saves memory: widen it before any arithmetic, and before comparing it with a Python float.
    """
    mask: Mask
    """Read-only and true inside, or the empty, 2-D NO_MASK when every pixel is inside."""
    count: int
    """Inside pixels. A measure is never called with none."""
    integer: bool
    """Every stored number is an integer. Always true of uint8 and uint16, and never of float32."""
    offset: float = 0.0
    gain: float = 1.0
    scale: int = 1
    origin: tuple[int, ...] = (0, 0)
    """Where the first pixel lies in the region, on each axis. Empty margins are cropped away."""
    spacing: tuple[float, ...] | None = None
    """Millimeters from one pixel of this scale to the next, on each axis, if known."""
    masked: bool = False
    """The caller outlined the region, even if it fills its box. The file's invalid pixels do not."""
    outline: Mask | None = None
    """The region, uncropped and at scale 1, before `keep` took pixels from it. None if it took none."""
    surroundings: Surroundings | None = None
    """At scale 1, and only for a measure that has a `reach`."""
    parent: "Patch | None" = None
    channels: Sequence["Patch"] = ()
    """Red, green and blue, for a measure that `uses_color`; empty for a gray image."""
    warnings: list[tuple[str, str]] = field(default_factory=list)
    shared: dict[Hashable, Any] = field(default_factory=dict)

    @property
    def base(self) -> "Patch":
        """The same region at scale 1, which sets tolerances and bins; multiply them by `area`."""
        return self.parent or self

    @property
    def area(self) -> int:
        """The pixels of scale 1 in one of this scale."""
        return int(self.scale**self.pixels.ndim)

    @property
    def floating(self) -> bool:
        return self.pixels.dtype.kind == "f"

    def value(self, stored: float) -> float:
        return self.offset + stored / self.gain

    def warn(self, code: str, detail: str) -> None:
        """Regions with the same text share one warning, so leave their own numbers out of it."""
        self.warnings.append((code, detail))


class Patches(Sequence[Patch]):
    """Regions that go through a measure together. All are planes, or all are volumes."""

    def __init__(self, patches: Iterable[Patch]) -> None:
        self.built = dict(enumerate(patches))
        """By index. A subclass may build a patch only when it is asked for."""
        self.counts = [patch.count for patch in self.built.values()]
        self.shared: dict[Hashable, Any] = self.built[0].shared if len(self.counts) == 1 else {}

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, index: int) -> Patch:  # type: ignore[override]
        return self.built[index]

    def __iter__(self) -> Iterator[Patch]:
        return map(self.__getitem__, range(len(self.counts)))


_Holder = TypeVar("_Holder", Patch, Patches)
_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def once_per_patch(
    function: Callable[Concatenate[_Holder, _Arguments], _Result],
) -> Callable[Concatenate[_Holder, _Arguments], _Result]:
    """Keep a result with its patch or patches, so that the measures of one request share it."""

    @wraps(function)
    def remembered(patch: _Holder, /, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        key = (function, args, *kwargs.items()) if args or kwargs else function
        if key not in (shared := patch.shared):
            shared[key] = function(patch, *args, **kwargs)
        result: _Result = shared[key]
        return result

    return remembered
