"""What the samples of one TIFF page mean, and the frames that they make."""

import math
import re
from dataclasses import dataclass, field

import numpy as np
from tifffile import EXTRASAMPLE, PHOTOMETRIC, TiffPage

from rugosity.core.arrays import Array, Mask
from rugosity.io.formats import tiff_pixels
from rugosity.io.formats.checks import check_real, invalid_header, unsupported
from rugosity.io.formats.frames import apply_alpha, from_palette, from_samples, keep_only, turned
from rugosity.io.formats.microscopes import palette_is_display
from rugosity.io.formats.tiff_file import OpenTiff
from rugosity.io.formats.values import (
    cmyk_to_rgb,
    invert,
    is_gray,
    narrow_palette,
    rescale,
    unpremultiply,
    ycbcr_to_rgb,
)
from rugosity.io.image import Frame, Image

_PHOTOMETRIC, _ORIENTATION, _GDAL, _NO_DATA = 262, 274, 42112, 42113
_GDAL_LINE = re.compile(
    r'<Item name="(SCALE|OFFSET)" sample="(\d{1,5})" role="(?:scale|offset)">([^<]{1,64})<'
)
_COLOR_CHANNELS: dict[int, int] = {PHOTOMETRIC.RGB: 3, PHOTOMETRIC.YCBCR: 3, PHOTOMETRIC.SEPARATED: 4}
_SINGLE_CHANNEL = (PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.PALETTE, PHOTOMETRIC.MASK)
# The ends of the float types are written with too few digits, or for the other type.
_FLOAT_END = 3.39e38


@dataclass(slots=True)
class Page:
    """A page and its planes. Each plane holds one frame, or one per fluorescence channel."""

    data: OpenTiff
    tiff: TiffPage
    orientation: int
    planes: int
    channels: list[slice]
    """The samples that make each frame of a plane."""
    alpha: int | None = None
    premultiplied: bool = False
    palette: Array | None = None
    inverted: bool = False
    no_data: float | None = None
    packing: dict[tuple[str, int], float] = field(default_factory=dict)
    """GDAL's SCALE and OFFSET of each sample."""
    mask: TiffPage | None = None
    """A page of its own that is zero where this one has no data."""

    @property
    def size(self) -> tuple[int, int]:
        return turned((int(self.tiff.imagewidth), int(self.tiff.imagelength)), self.orientation)

    @property
    def frames(self) -> int:
        return self.planes * len(self.channels)

    @property
    def color(self) -> bool:
        return self.channels[0].stop > 1 if self.palette is None else not is_gray(self.palette)

    @property
    def all_valid(self) -> bool:
        gaps = self.alpha, self.palette, self.no_data, self.mask
        return (
            np.dtype(self.tiff.dtype).kind in "biu"
            and not self.packing
            and all(each is None for each in gaps)
        )

    def split(self) -> None:
        """Make every sample a frame of its own."""
        self.channels = [slice(sample, sample + 1) for sample in range(self.tiff.samplesperpixel)]
        self.alpha, self.premultiplied = None, False

    def frame(self, image: Image, index: int, plane: Array, channel: int) -> Frame:
        channels = self.channels[channel]
        stored = plane[..., channels]
        if self.palette is not None:
            frame = from_palette(image, index, stored[..., 0], self.palette)
        else:
            samples, bits = stored, self.tiff.bitspersample
            if samples.shape[2] == 3 and tiff_pixels.decodes_to_ycbcr(self.tiff):
                samples = ycbcr_to_rgb(image, samples, bits)
            if self.premultiplied and self.alpha is not None:
                samples = unpremultiply(image, samples, plane[..., self.alpha], bits)
            if samples.shape[2] == 4:
                samples = cmyk_to_rgb(image, samples, bits)
            frame = from_samples(image, index, samples)
        if self.no_data is not None:
            keep_only(image, frame, ~_is_missing(stored, self.no_data), "no-data pixels")
        if self.inverted:
            invert(image, frame, self.tiff.bitspersample, "min-is-white")
        if self.packing and self.palette is None and frame.pixels.ndim == 2:
            scale = self.packing.get(("SCALE", channels.start), 1.0)
            offset = self.packing.get(("OFFSET", channels.start), 0.0)
            rescale(image, frame, scale, offset, "GDAL scale and offset")
        if self.alpha is not None:
            apply_alpha(image, frame, plane[..., self.alpha])
        if len(self.channels) == 1 and plane.shape[2] > channels.stop + (self.alpha is not None):
            image.note("extra samples dropped")
            image.warnings["samples_skipped"] = (
                "The file has more samples than its colors, and they were not scored. "
                "To measure every plane, give decode.axes with C for them."
            )
        if image.color and frame.pixels.ndim == 2:  # A gray page among color ones.
            frame.pixels = np.broadcast_to(frame.pixels[..., None], (*frame.pixels.shape, 3))
        return frame


def interpret(data: OpenTiff, tiff: TiffPage) -> Page:
    if tiff.dtype is None:
        raise unsupported("a TIFF with this type of sample")
    check_real(tiff.dtype)
    samples, model = int(tiff.samplesperpixel), tiff.photometric
    if model not in _COLOR_CHANNELS and model not in _SINGLE_CHANNEL:
        raise unsupported("a TIFF in this color model, such as Lab or camera raw")
    if not 1 <= samples <= 0xFFFF:
        raise invalid_header()
    page = Page(data, tiff, int(tiff.tags.valueof(_ORIENTATION, 1)), int(tiff.imagedepth), [])
    for sample, kind in enumerate(tiff.extrasamples, samples - len(tiff.extrasamples)):
        if kind in (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA) and sample > 0:
            page.alpha, page.premultiplied = sample, kind == EXTRASAMPLE.ASSOCALPHA
            break
    if model == PHOTOMETRIC.RGB and samples == 4 and not (tiff.extrasamples or tiff.parent.is_lsm):
        page.alpha = 3  # OpenCV does not say what its fourth sample is.
    # Zeiss's LSM files call their fluorescence channels RGB.
    if samples >= _COLOR_CHANNELS.get(model, samples + 1) and not tiff.parent.is_lsm:
        page.channels = [slice(0, _COLOR_CHANNELS[model])]
    else:
        page.channels = [slice(sample, sample + 1) for sample in range(samples) if sample != page.alpha]
    if model == PHOTOMETRIC.PALETTE and not palette_is_display(data.file):
        page.palette = narrow_palette(np.reshape(np.asarray(tiff.colormap), (3, -1)).T)
    # Min-is-white is how ImageJ saves an inverting display table.
    if model == PHOTOMETRIC.MINISWHITE and _PHOTOMETRIC in tiff.tags:
        page.inverted = not tiff.parent.pages.first.is_imagej
    page.no_data = _no_data(tiff.tags.valueof(_NO_DATA), tiff.dtype)
    tiff.nodata = page.no_data or 0  # What tifffile fills absent tiles with.
    # An overview's values are packed as the first page says.
    page.packing = _packing(tiff.tags.valueof(_GDAL) or tiff.parent.pages.first.tags.valueof(_GDAL))
    return page


def _packing(text: object) -> dict[tuple[str, int], float]:
    try:
        found = {(name, int(sample)): float(number) for name, sample, number in _GDAL_LINE.findall(str(text))}
    except ValueError:
        raise invalid_header() from None
    return {key: number for key, number in found.items() if math.isfinite(number)}


def _no_data(text: object, dtype: np.dtype) -> float | None:
    """The value as the samples hold it, if they can."""
    words = str(text).strip().replace(",", ".")
    try:
        value = int(words) if words.lstrip("-").isdecimal() and len(words) < 22 else float(words)
    except ValueError:
        return None
    if dtype.kind == "f":
        largest = float(np.finfo(dtype).max)
        return float(dtype.type(min(max(value, -largest), largest)))
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return int(value) if low <= value <= high and value == int(value) else None


def _is_missing(samples: Array, no_data: float) -> Mask:
    if abs(no_data) >= _FLOAT_END:
        found = samples >= _FLOAT_END if no_data > 0 else samples <= -_FLOAT_END
    else:
        found = samples == no_data
    # A color may have a no-data value such as 0 in one channel, but not one that is no brightness.
    return np.asarray(found.all(axis=2) if 0 <= no_data <= 0xFFFF else found.any(axis=2))
