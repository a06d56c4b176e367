"""An opened image: what its header says, and its frames on demand."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, TypeAlias

from rugosity.core.arrays import Array, Floats, Mask
from rugosity.core.geometry import Geometry

# Millimeters between rows, then between columns.
Spacing: TypeAlias = tuple[float, float]
# Rows, then columns, each with a start and a stop that lie within the frame.
Window: TypeAlias = tuple[slice, slice]
_LARGEST_CHUNK = 2**22


class Scale(NamedTuple):
    """A pixel spacing, and what stated it."""

    spacing: Spacing | None = None
    source: str | None = None


@dataclass(slots=True)
class Frame:
    index: int
    pixels: Array
    """Upright, higher is brighter, in the stored depth: (height, width), or (height, width, 3) for RGB."""
    valid: Mask | None = None
    """False at transparent, padding and non-finite pixels and on a data bar. None when there are none."""
    stored: Array | None = None
    """For masks: the file's own numbers, where a palette, an inversion or a rescale has replaced them."""
    alpha: Array | None = None
    """For masks: the opacity, where the file has one."""

    def change(self, how: Callable[[Array], Array]) -> "Frame":
        """Apply one change of shape to all that the frame holds."""
        for name in ("pixels", "valid", "stored", "alpha"):
            if (layer := getattr(self, name)) is not None:
                setattr(self, name, how(layer))
        return self


class Read(Protocol):
    def __call__(
        self, indices: Sequence[int], window: Window | None = None, level: int = 0
    ) -> Iterator[Frame]:
        """These frames, in rising order and one at a time. The window is in the level's own pixels."""


@dataclass(slots=True)
class Image:
    """Opening reads only the header, so limits and cost can be checked before any pixel is decoded."""

    format: str
    width: int
    height: int
    frame_count: int
    dtype: str
    """The stored sample type."""
    color: bool
    loss: bool | Callable[[], bool]
    """The answer to `lossy`, or a way to find it where that takes a pass over the file."""
    decode: Callable[[Sequence[int]], Iterator[Frame]] = field(repr=False)
    """The reader's way to these frames, entire, in rising order and one at a time."""
    scales: Sequence[Scale] = (Scale(),)
    """One for all frames, or one for each."""
    aspect: float = 1.0
    """A pixel's height over its width, for a file that states that and no spacing."""
    frame_axes: dict[str, int] = field(default_factory=dict)
    """The sizes of the axes that the frames run through, slowest first. Empty if nothing names them."""
    indices: dict[str, list[int]] = field(default_factory=dict)
    """For a part of an acquisition: the places that its frames have in all of it, by axis."""
    layout: str = ""
    """A letter for each axis of an array or a TIFF, in its own order. A mask may follow it."""
    channels: tuple[str, ...] = ()
    """The names along C, where the file states them."""
    has_alpha: bool = False
    all_valid: bool = False
    """The header shows that no pixel is left out, so the work's size is known without decoding."""
    geometry: Geometry | None = None
    """Of the axes Z, Y and X, where the file gives the distance between slices."""
    positions: Floats | None = None
    """Each frame's first pixel in LPS millimeters, where the file says so, even if they form no volume."""
    dimensions: int = 2
    """The default of the option: 3 for a format that is made for volumes."""
    series: tuple[str, ...] = ()
    """The names of the file's images, if it holds several. A name may be empty."""
    tags: dict[str, str] = field(default_factory=dict)
    """The DICOM attributes that the caller named, by keyword."""
    levels: tuple[tuple[int, int], ...] = ()
    """The height and width of a pyramid's levels from 1 on, each smaller than the last."""
    decode_window: Callable[[int, Window, int], Frame] | None = field(default=None, repr=False)
    """The reader's way to a window of one frame at a level, if that costs less than the frame."""
    read: Read = field(init=False, repr=False, compare=False)
    """What callers use. `open_image` makes it of the two above."""
    reads_windows: bool = False
    """A window costs less than its frame."""
    chunk: tuple[int, int] = (512, 512)
    """The height and width of the least part that a window decodes, where the reader knows them."""
    scanned: bool = False
    """A slide scanner wrote it."""
    other_images: bool = False
    """The file holds further images of another size, which are no frames."""
    conversions: list[str] = field(default_factory=list)
    """All that has been done to the pixels. It is complete once the frames have been read."""
    warnings: dict[str, str] = field(default_factory=dict)
    """What the file holds that was not used, by code."""

    @property
    def lossy(self) -> bool:
        """Whether compression has changed the values, as far as the file can tell."""
        if callable(self.loss):
            self.loss = self.loss()
        return self.loss

    @property
    def reads_small_windows(self) -> bool:
        """A TIFF that is compressed as one strip does not."""
        return self.reads_windows and self.chunk[0] * self.chunk[1] <= _LARGEST_CHUNK

    @property
    def axes(self) -> dict[str, int]:
        """Sizes by letter. Q is an axis of unknown meaning, and S holds red, green and blue."""
        frames = self.frame_axes or ({"Q": self.frame_count} if self.frame_count > 1 else {})
        return {**frames, "Y": self.height, "X": self.width, **({"S": 3} if self.color else {})}

    @property
    def spacing(self) -> Spacing | None:
        """The first frame's."""
        return self.scales[0].spacing

    def scale_of(self, frame: int) -> Scale:
        return self.scales[frame if len(self.scales) > 1 else 0]

    def place(self, geometry: Geometry, source: str) -> None:
        """Set the geometry, and the pixel spacing that follows from it."""
        self.geometry, self.scales = geometry, (Scale(geometry.spacing[1:], source),)

    def take_reader(self) -> Read:
        """Hand `read` over. It refers back to this image, and that cycle would keep the file in memory."""
        read = self.read
        del self.read
        return read

    def note(self, conversion: str) -> None:
        if conversion not in self.conversions:
            self.conversions.append(conversion)
