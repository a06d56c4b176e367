"""Reads a mask of any kind, and lays it on its image. A kind's reader is imported on first use."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from zipfile import ZipFile

import numpy as np

from rugosity.core.arrays import Array
from rugosity.core.errors import InputError, InvalidMaskError
from rugosity.io.formats.quiet import no_warnings
from rugosity.io.image import Image
from rugosity.io.masks.marking import Drawing, Marking, Raster
from rugosity.io.masks.marks import Label
from rugosity.io.masks.meaning import inside_of, labels_of
from rugosity.io.masks.picture import read_marks
from rugosity.io.masks.placing import Stack, is_placed, misplaced
from rugosity.io.masks.runs import LabelRuns, read_runs
from rugosity.io.masks.segments import Segment
from rugosity.io.masks.spreading import spread
from rugosity.io.reading import SIGNATURE_BYTES, decoding, format_of, open_image
from rugosity.io.source import Source

_JSON = re.compile(rb"(\xef\xbb\xbf)?\s*[{\[]")


def open_mask(
    source: Source,
    image: Image,
    max_pixels: int,
    *,
    labels: bool,
    chosen: Sequence[Label] | None = None,
    across_channels: bool = False,
    reduced: bool = False,
) -> Marking:
    """`labels` keeps a raster's values apart. With `across_channels`, a row holds all the channels.

    With `reduced`, a raster may be smaller than the image if it has its proportions, and stays so.
    """
    if source.array is None and not source.is_folder:
        with _blaming_the_mask(), decoding():
            drawn = _segments(source, image, max_pixels, across_channels)
        if drawn:
            return Drawing(*drawn, image, chosen)
    with _blaming_the_mask():
        mask = open_image(source, max_pixels, like=image)
    skew = abs(mask.height * image.width - mask.width * image.height)
    if reduced and mask.width < image.width and skew <= max(image.width, image.height):
        plane_of, stack = spread(mask.axes | {"Y": image.height, "X": image.width}, image), None
    else:
        plane_of, stack = _match(mask, image)
    with _blaming_the_mask():
        marks = read_marks(mask, image, outline=not (labels or chosen))
    planes = (labels_of if labels else inside_of)(marks, chosen).reshape(-1, mask.height, mask.width)
    if stack and mask.geometry:
        shape, planes = planes.shape, stack.raster(planes, mask.geometry)
        stack.judge(image, shape)
        if stack.beyond:
            image.warnings["mask_beyond_image"] = (
                "The mask reaches beyond the image, and only the part on the image is measured."
            )
    return Raster(planes, plane_of, labels)


def open_label_runs(source: Source, image: Image, max_pixels: int) -> LabelRuns | None:
    """None for a mask that `open_mask` must read."""
    if source.array is not None or source.is_folder or not source.read(2).startswith((b"II", b"MM")):
        return None
    with _blaming_the_mask():
        mask = open_image(source, max_pixels, like=image)
        fits = (mask.height, mask.width) == (image.height, image.width) and not is_placed(mask)
        return read_runs(mask) if fits else None


def _match(mask: Image, image: Image) -> tuple[Array, Stack | None]:
    """The plane of each of the image's frames, and those planes if the mask must be laid on them first."""
    if not (mask.geometry and is_placed(mask) and is_placed(image)):
        return spread(mask.axes, image), None
    stack, own = Stack.of(image), Stack.of(mask)
    stack.register(mask.geometry.frame_of_reference)
    one_volume = mask.frame_count == len(own.origins)
    if stack.same_as(own):
        return stack.plane_of if one_volume else spread(mask.axes, image), None
    if not (one_volume and own.same_as(Stack.regular(mask.geometry, own.shape, own.plane_of))):
        raise misplaced("it has another grid, and is not one evenly spaced volume")
    return stack.plane_of, stack


def _segments(
    source: Source, image: Image, max_pixels: int, across_channels: bool
) -> tuple[list[Segment], Array] | None:
    """The segments of a file that names them, and the plane of each of the image's frames."""
    head = source.read(SIGNATURE_BYTES)
    if head.startswith(b"Iout") or (head.startswith(b"PK") and _holds_rois(source)):
        from rugosity.io.masks.imagej import read_rois

        segments = read_rois(source, image, across_channels=across_channels)
    elif _JSON.match(head) and head[128:132] != b"DICM":
        from rugosity.io.masks.geojson import read_annotations

        segments = read_annotations(source, image)
    elif (format := format_of(head)) == "nrrd":
        from rugosity.io.masks.slicer import read_layers

        return read_layers(source, image, max_pixels)
    else:
        return _dicom_segments(source.read(), image, max_pixels) if format == "dicom" else None
    bounds = np.array([piece.bounds for segment in segments for _, piece in segment.pieces]).reshape(-1, 4)
    met = ((bounds[:, 2:] > 0) & (bounds[:, :2] < (image.height, image.width))).all(axis=1)
    if met.size and not met.any():
        raise InvalidMaskError(
            f"The mask does not lie on the image: all its outlines are outside the {image.width}×"
            f"{image.height} pixels. Send those drawn on this image, in its pixels at full resolution."
        )
    return segments, np.arange(image.frame_count)


def _holds_rois(source: Source) -> bool:
    with source.open() as file, ZipFile(file) as archive:
        return any(name.lower().endswith(".roi") for name in archive.namelist())


def _dicom_segments(data: bytes, image: Image, max_pixels: int) -> tuple[list[Segment], Array] | None:
    from rugosity.io.formats.dicom_header import read_header
    from rugosity.io.masks.dicom_seg import read_segmentation
    from rugosity.io.masks.rtstruct import read_structures

    with no_warnings():  # pydicom quotes the values that it finds odd.
        dataset = read_header(data, lambda tag: tag >> 16 >= 0x5200).dataset
        if "StructureSetROISequence" in dataset:
            return read_structures(dataset, image)
        if "SegmentSequence" in dataset and "Rows" in dataset:
            return read_segmentation(data, image, max_pixels * max(1, 8 // dataset.BitsAllocated), max_pixels)
    return None


@contextmanager
def _blaming_the_mask() -> Iterator[None]:
    try:
        yield
    except InvalidMaskError:
        raise
    except InputError as error:
        raise type(error)(f"The mask cannot be read. {error}") from error
