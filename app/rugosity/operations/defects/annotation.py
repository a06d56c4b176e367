"""Draws a result on its image."""

import io

import numpy as np
import PIL.Image
from PIL import ImageDraw, ImageFont
from PIL.PngImagePlugin import PngInfo

from rugosity.core.arrays import Array, Mask
from rugosity.core.model import Box
from rugosity.drawing.pictures import display, heat_colors, levels
from rugosity.numerics.bands import bands
from rugosity.operations.defects.heat import Heat
from rugosity.operations.defects.results import DefectResult, Segment
from rugosity.operations.plane import Plane

_BORDER, _FLAGGED, _FLAW, _LEFT_OUT = (255, 255, 255, 110), (255, 40, 40), (0, 255, 255), (40, 90, 200, 110)
_BANNER = (255, 190, 0)
_OPACITY = 0.55
_LABEL_WIDTH, _LABEL_HEIGHT = 64, 16


def annotated(plane: Plane, result: DefectResult, heat: Heat | None, inspected: Mask) -> bytes:
    """A PNG of the image's size. Without a heat map, each segment is tinted by its score."""
    picture = PIL.Image.fromarray(display(plane.pixels, plane.mask)).convert("RGB")
    pen = ImageDraw.Draw(picture, "RGBA")
    if heat:
        for rows in bands(heat.cells):
            down = heat.down[rows.start : rows.stop + 1]
            tints = _tints(heat.cells[rows], result.threshold).repeat(np.diff(heat.across), 1)
            for top, height, row in zip(down.tolist(), np.diff(down), tints, strict=False):
                layer = PIL.Image.fromarray(row[None].repeat(height, 0))
                picture.paste(layer, (int(heat.across[0]), top), layer)
    else:
        scores = np.array([[segment.score or 0.0 for segment in result.segments]])
        for segment, tint in zip(result.segments, _tints(scores, result.threshold)[0].tolist(), strict=True):
            pen.rectangle(_corners(segment.box), tuple(tint))
    for rows in bands(inspected):
        veil = PIL.Image.fromarray(~inspected[rows] * np.uint8(_LEFT_OUT[3]))
        picture.paste(_LEFT_OUT[:3], (0, rows.start), veil)
    font = ImageFont.load_default(11)
    for segment in sorted(result.segments, key=lambda segment: segment.is_defect):
        _draw_segment(pen, segment, font)
    for flaw in result.flaws:
        pen.rectangle(_corners(flaw.box), None, _FLAW)
    if result.warnings:
        codes = ", ".join(warning.code for warning in result.warnings)
        text = f"{result.verdict.upper()} ({result.inspected_share:.0%} inspected): {codes}"
        corner = 4, max(0, picture.height - _LABEL_HEIGHT)
        pen.text(corner, text, _BANNER, font, stroke_width=2, stroke_fill="black")
    return _encoded(picture, result)


def _encoded(picture: PIL.Image.Image, result: DefectResult) -> bytes:
    """The verdict goes in a text chunk too, for programs and for a picture that is too small to show it."""
    chunks, file = PngInfo(), io.BytesIO()
    chunks.add_text(
        "rugosity", result.model_dump_json(include={"defect_found", "inspected_share", "warnings"})
    )
    picture.save(file, "PNG", compress_level=1, pnginfo=chunks)
    return file.getvalue()


def _tints(scores: Array, threshold: float) -> Array:
    """RGBA: clear at 0, red at the threshold and pale yellow from twice that."""
    level = levels(scores, 0, 2 * (threshold or 1))
    opacity = _OPACITY * np.minimum(2.0 * level, 255)
    return np.dstack([heat_colors()[level], opacity.astype(np.uint8)])


def _draw_segment(
    pen: ImageDraw.ImageDraw, segment: Segment, font: ImageFont.FreeTypeFont | ImageFont.ImageFont
) -> None:
    box = segment.box
    pen.rectangle(_corners(box), None, *((_FLAGGED, 2) if segment.is_defect else (_BORDER, 1)))
    label = str(segment.index) if segment.score is None else f"{segment.index}: {segment.score:.2f}"
    if box.height >= 2 * _LABEL_HEIGHT and box.width >= _LABEL_WIDTH * len(label) / 10:
        pen.text((box.x + 4, box.y + 3), label, "white", font, stroke_width=1, stroke_fill="black")


def _corners(box: Box) -> tuple[int, int, int, int]:
    return box.x, box.y, box.x + box.width - 1, box.y + box.height - 1
