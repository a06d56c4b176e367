"""The base class of every measure."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

from rugosity.core.arrays import Floats
from rugosity.core.model import Options
from rugosity.core.patch import Patch, Patches
from rugosity.core.undefined import Undefined

Values: TypeAlias = Mapping[str, float | Undefined]
# One region's outputs, in the order asked.
Row: TypeAlias = list[float | Undefined]


@dataclass(frozen=True, slots=True)
class Output:
    """One number that a measure gives. The bounds hold for every input."""

    description: str
    unit: str = ""
    minimum: float | None = None
    maximum: float | None = None
    default: bool = True
    """Returned when the caller names no outputs."""
    ibsi: str | None = None
    """IBSI's four-character identifier of the feature, which is the same for every aggregation."""
    dimensions: int | None = None
    """2 or 3 if only a plane or only a volume has it, as with a perimeter. The other gets no such column."""


class Measure(Options):
    """A measure's fields are its parameters, each bounded and described.

    The request schema, catalog, feature keys, reference docs, warm-up and contract tests derive from the
    subclass. Its docstring is its page in the manual: a summary line, the formula, how to read the value.
    """

    name: ClassVar[str]
    revision: ClassVar[int] = 1
    """Raise it whenever the numbers change."""
    reference: ClassVar[str]
    examples: ClassVar[Sequence[Mapping[str, Any]]] = ()
    """Parameter sets that, with the defaults, reach every kernel. They are warmed up and contract-tested."""
    unkeyed: ClassVar[frozenset[str]] = frozenset()
    """Parameters that only choose outputs, and so stay out of feature keys."""
    sliding_note: ClassVar[str] = ""
    """How a cell of `slide` differs from scoring its window alone, if it does."""
    volumetric: ClassVar[bool] = False
    """Whether `compute` takes a 3-D patch. Any other measure is averaged over a volume's slices."""
    slides_volumes: ClassVar[bool] = False
    """Whether `slide` takes a 3-D patch, whose windows are cubes."""
    reach: ClassVar[float] = 0.0
    """Millimeters beyond the region that `compute` reads from `patch.surroundings`."""
    seconds_per_call: ClassVar[float] = 30e-6
    seconds_per_pixel: ClassVar[float] = 5e-9
    """Both are for `cost`. A measure whose time is not linear in the pixels overrides that method instead."""

    @abstractmethod
    def outputs(self) -> Mapping[str, Output]:
        """Every output that these parameters offer, in order. A lone output is called `value`."""

    @abstractmethod
    def compute(self, patch: Patch, outputs: Sequence[str]) -> Values:
        """At least the named outputs, each a finite number or the reason why there is none."""

    def compute_many(self, patches: Patches, outputs: Sequence[str]) -> list[Row]:
        """A row for each patch. Override it to take many small regions through a kernel in one call."""
        rows: list[Row] = []
        for patch in patches:
            try:
                values = self.compute(patch, outputs)
            except Undefined as reason:
                rows.append([reason.with_traceback(None)] * len(outputs))
                continue
            # Adding zero turns −0.0 into 0.0.
            named = map(values.__getitem__, outputs)
            rows.append([value if isinstance(value, Undefined) else float(value) + 0.0 for value in named])
        return rows

    def cost(self, pixels: int) -> float:
        """About the seconds that `compute` takes on one core for a texture of this many pixels."""
        return self.seconds_per_call + self.seconds_per_pixel * pixels

    def memory(self, area: int, inside: int) -> int:
        """The most bytes that `compute` holds beside the patch, for a box of `area` pixels."""
        return 5 * area

    def volume_cost(self, voxels: int) -> float:
        """As `cost`, for a 3-D patch."""
        return self.cost(voxels)

    def volume_memory(self, area: int, inside: int) -> int:
        """As `memory`, for a 3-D patch."""
        return self.memory(area, inside)

    def usual_outputs(self) -> tuple[str, ...]:
        """Those returned when the caller names none."""
        return tuple(name for name, output in self.outputs().items() if output.default)

    @property
    def uses_color(self) -> bool:
        """Whether `compute` reads `patch.channels`."""
        return False

    def slide_cost(self, height: int, width: int, output: str, window: int, stride: int) -> float | None:
        """Seconds that `slide` takes, or None to have the engine score each window by itself."""
        return None

    def slide(self, patch: Patch, output: str, window: int, stride: int) -> Floats:
        """One output for each square window that fits in an uncropped patch; NaN where it has no value.

        Cell (i, j) is the window whose top left pixel is (i·stride, j·stride). The patch may be a band of
        `patch.base`, and bands run on threads, so take bins and tolerances from `base`.
        """
        raise NotImplementedError
