"""An image and its mask, opened together: the input of every operation."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

from rugosity.core.errors import (
    InvalidMaskError,
    InvalidOptionsError,
    TooManyPixelsError,
    UnsupportedImageError,
)
from rugosity.core.limits import Limits, announce_cost
from rugosity.core.model import Notice
from rugosity.io.formats.checks import check_size
from rugosity.io.formats.request import listing
from rugosity.io.image import Frame, Scale, Window
from rugosity.io.masks.marking import Drawing, Marking
from rugosity.io.masks.opening import open_label_runs, open_mask
from rugosity.io.masks.runs import LabelRuns
from rugosity.io.reading import open_image
from rugosity.io.source import Source
from rugosity.io.stains import STAINS
from rugosity.operations.arrangement import Arrangement, Group
from rugosity.operations.image_info import ImageInfo
from rugosity.operations.memory import decoded_bytes, pixel_bytes, require_room, smaller_image
from rugosity.operations.plane import Plane, assembled
from rugosity.options.inputs import InputOptions
from rugosity.regions.steps import Resample, Step

_DECODE_SECONDS_PER_SAMPLE = 6e-9
_SQUARE_WITHIN = 1.01
# Hashing a larger file would take longer than reading a part of it, or measuring the lesions in it.
_ALWAYS_HASHED_BYTES = 2**26


class Planes:
    """Opening reads only the image's header. With `dimensions=None`, the image's format decides."""

    def __init__(
        self,
        image: Source,
        mask: Source | None,
        options: InputOptions,
        limits: Limits,
        *,
        dimensions: int | None = 2,
        labels: bool = False,
        steps: Sequence[Step] = (),
        by_window: bool = False,
        slides: bool = False,
    ) -> None:
        """With `slides`, the caller can read an image of any size by window, and at any resolution."""
        decode = options.decode
        if decode.reduces and not slides:
            raise InvalidOptionsError(
                "Only scoring reads at decode.level or decode.microns. For a slide's map, use heat_map."
            )
        require_room(image, mask, limits)
        wanted = {"series": decode.series, "suv": decode.suv, "tags": decode.tags, "dimensions": dimensions}
        opening = partial(open_image, image, limits.max_pixels, decode.axes, **wanted)
        try:
            self.image = opening(in_part=by_window or decode.narrows)
        except TooManyPixelsError:
            if not slides:
                raise
            self.image = opening(in_part=True)  # Not at first, as a small file decodes faster entire.
        self.reader = self.image.take_reader()
        self._source, self._mask, self._labels, self._limits, self._options = (
            image,
            mask,
            labels,
            limits,
            options,
        )
        self.masked = mask is not None
        self._require_sense()
        self._arrangement = Arrangement(self.image, decode, dimensions)
        self.makeup, self.groups = self._arrangement.makeup, self._arrangement.groups
        depth, flat = self._arrangement.depth, (self.image.height, self.image.width)
        self.shape: tuple[int, ...] = (depth, *flat) if depth else flat
        self.frames = sorted(frame for group in self.groups for frames in group.frames for frame in frames)
        self.window: Window | None = None
        """Set it before reading, to hold no more of each frame than this."""
        self._slice_spacing = self.image.geometry and self.image.geometry.spacing[0]
        if decode.spacing:
            self._override_spacing(decode.spacing)
        self._scales = list(dict.fromkeys(map(self.image.scale_of, self.frames)))
        self._resampled = any(isinstance(step, Resample) for step in steps)
        self._marking: Marking | None = None
        self._digest: str | None = None

    def __len__(self) -> int:
        return len(self.groups)

    @property
    def spacing(self) -> tuple[float, ...] | None:
        """That of the first plane to be read."""
        return self.spacing_of(self.groups[0])

    @property
    def is_slide(self) -> bool:
        """Whether it is best read region by region: a pyramid, a scan, or too large to hold."""
        image = self.image
        if self.makeup.depth or not image.reads_windows:
            return False
        return image.scanned or bool(image.levels) or image.width * image.height > self._limits.max_pixels

    @property
    def pixel_bytes(self) -> int:
        return 8 if self._arrangement.color in STAINS else pixel_bytes(self.image)

    @property
    def held_bytes(self) -> int:
        """The most that reading holds at once."""
        return self.window_bytes(math.prod(self._decoded_size), masked=self.masked)

    def window_bytes(self, pixels: int, *, masked: bool = False) -> int:
        layers = len(self.groups[0].frames) * (self._arrangement.depth or 1)
        unmixed = 8 * (layers + 1) * pixels if self._arrangement.color in STAINS else 0
        return decoded_bytes(self.image, masked, layers, pixels) + unmixed

    @property
    def warnings(self) -> list[Notice]:
        """What a reply should say about the input itself. Ask after the planes have been read."""
        found = dict(self.image.warnings)
        spacings = {scale.spacing for scale in self._scales}
        if len(spacings) > 1 and not self._resampled:
            found["spacing_varies"] = (
                "The frames differ in pixel spacing, so their textures are on different scales. "
                "Add a `resample` step, or choose one frame with decode.frame."
            )
        sides = [self.spacing] if self.makeup.depth == 2 and self.spacing else spacings
        ratio = max(max(each) / min(each) for each in (one or (1, self.image.aspect) for one in sides))
        if ratio > _SQUARE_WITHIN and not self._resampled:
            what = "voxels are not cubes" if self.makeup.depth == 2 else "pixels are not square"
            found["non_square_pixels"] = (
                f"The {what}: one side is {ratio:.3g} times another, so a distance in "
                "pixels depends on its direction. When scoring, a "
                f"`{'resample' if self.spacing else 'resize'}` step can make the sides equal."
            )
        return [Notice(code=code, detail=detail) for code, detail in found.items()]

    def keep_first(self) -> None:
        self.groups = self.groups[:1]
        self.frames = sorted(frame for frames in self.groups[0].frames for frame in frames)

    def check_size(self) -> None:
        """Opening leaves the limit to this, where only a part of the file may be read."""
        check_size(*self._decoded_size[::-1], len(self.frames), self._limits.max_pixels)

    def require_memory(self) -> None:
        held, limits = self.held_bytes, self._limits
        limits.require_memory(held, lambda: smaller_image(self.image, held, limits.job_memory_bytes))

    def read(self, *, union: bool = True) -> Iterator[Plane]:
        """Without `union`, a plane that has labels gets no mask."""
        self.check_size()
        (height, width), count = self._decoded_size, len(self.frames)
        announce_cost(height * width * count * (3 if self.image.color else 1) * _DECODE_SECONDS_PER_SAMPLE)
        marking = self.marking
        # One pass serves all groups where it can, as frames may build on each other.
        each = count // len(self.groups)
        owned = [sorted(frame for frames in group.frames for frame in frames) for group in self.groups]
        in_turn = [frame for frames in owned for frame in frames] == self.frames
        stream = self.reader(self.frames, self.window) if in_turn else None
        for group, indices in zip(self.groups, owned, strict=True):
            frames = islice(stream, each) if stream else self.reader(indices, self.window)
            yield self._masked(self.assemble(group, frames), marking, group, union)

    @property
    def marking(self) -> Marking | None:
        """The mask, which is read once."""
        self._marking = self._marking or self.open_marking()
        return self._marking

    def open_runs(self) -> LabelRuns | None:
        """A large label image in little memory, if the mask is one and has not been read yet."""
        if self._mask is None or self._marking or not self._labels or self._options.mask_labels:
            return None
        return open_label_runs(self._mask, self.image, self._limits.max_pixels)

    def open_marking(self, *, reduced: bool = False) -> Marking | None:
        if self._mask is None:
            return None
        return open_mask(
            self._mask,
            self.image,
            self._limits.max_pixels,
            labels=self._labels,
            chosen=self._options.mask_labels,
            across_channels=not self.makeup.picture,
            reduced=reduced,
        )

    def sha256(self, *, entire: bool) -> str | None:
        if self._digest is None and (entire or self._source.size <= _ALWAYS_HASHED_BYTES):
            self._digest = self._source.sha256()
        return self._digest

    def only_plane(self, *, each: bool = False) -> Plane:
        """For a reply that describes one plane and one channel, or a picture's colors too if `each`."""
        if len(self) > 1:
            raise InvalidOptionsError(
                f"The image has {len(self)} {'volumes' if self.makeup.depth else 'frames'}. Choose one with "
                "decode.frame, or with decode.channel, decode.z and decode.t."
            )
        if self.makeup.channels and not (each and self.makeup.picture):
            offered = "luma, red, green or blue" if self.makeup.picture else "one by its name or index"
            raise InvalidOptionsError(f"This works on one channel. Choose {offered}.")
        return next(self.read())

    def info(self, *, in_part: bool = False) -> ImageInfo:
        """Call it after the planes have been read, when the conversions are known."""
        image, agreed = self.image, len({scale.spacing for scale in self._scales}) == 1
        entire = len(self.frames) == image.frame_count and not (
            self.window or image.series or self.makeup.depth
        )
        return ImageInfo(
            format=image.format,
            width=image.width,
            height=image.height,
            frames=image.frame_count,
            dtype=image.dtype,
            axes=image.axes,
            channels=list(image.channels),
            series=list(image.series),
            sha256=self.sha256(entire=entire and not in_part),
            levels=[size[::-1] for size in ((image.height, image.width), *image.levels) if image.levels],
            spacing=self.spacing if agreed else None,
            slice_spacing=self._slice_spacing,
            spacing_source=self._scales[0].source if agreed and self.spacing else None,
            tags=image.tags,
            conversions=image.conversions,
        )

    def _require_sense(self) -> None:
        decode = self._options.decode
        if self.image.other_images and decode.frame is None:
            raise UnsupportedImageError(
                "The file holds images of several sizes. Choose one with decode.series: "
                f"{listing(self.image.series)}."
            )
        if decode.suv and not any("SUV" in conversion for conversion in self.image.conversions):
            raise InvalidOptionsError("Only a DICOM PET image can be converted to SUV. Leave out decode.suv.")
        if self._options.mask_labels and self._mask is None:
            raise InvalidMaskError("`mask_labels` names values of a mask. Send the mask, or leave it out.")
        if self._labels and self._mask is None:
            raise InvalidMaskError("A `labels` region needs a label image: send it as the mask.")

    def _override_spacing(self, given: float | tuple[float, ...]) -> None:
        *deep, down, across = given if isinstance(given, tuple) else (given, given)
        self.image.scales = [Scale((down, across), "decode.spacing")]
        if deep or (self.makeup.depth and not self._slice_spacing and not isinstance(given, tuple)):
            self._slice_spacing = deep[0] if deep else down

    def spacing_of(self, group: Group) -> tuple[float, ...] | None:
        flat, *others = {self.image.scale_of(frame).spacing for frames in group.frames for frame in frames}
        if others:
            raise UnsupportedImageError(
                "Frames that would share a row differ in pixel spacing. "
                "Score them apart, or give decode.spacing."
            )
        if not self.makeup.depth or not flat:
            return flat
        return (self._slice_spacing, *flat) if self._slice_spacing else None

    @property
    def _decoded_size(self) -> tuple[int, int]:
        if self.window is None or not self.image.reads_windows:
            return self.image.height, self.image.width
        return self.window[0].stop - self.window[0].start, self.window[1].stop - self.window[1].start

    def assemble(self, group: Group, frames: Iterator[Frame]) -> Plane:
        plane = assembled(self.image, self._arrangement, group, frames, self.spacing_of(group))
        plane.window = self.window
        return plane

    def _masked(self, plane: Plane, marking: Marking | None, group: Group, union: bool) -> Plane:
        valid = plane.valid if self.window is None else None
        if marking is None:
            plane.mask = valid
            return plane
        if isinstance(marking, Drawing) and self.window:
            union = False
        frames = group.frames[0] if self.makeup.depth else plane.index
        plane.mask, plane.labels = marking.at(frames, valid, union=union)
        plane.outlined = True
        return plane
