"""Turns the hot cells of a map into flaws: outlines in pixels, with their areas and lengths."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rugosity.core.arrays import Array, Mask
from rugosity.core.errors import InvalidOptionsError
from rugosity.core.model import Box
from rugosity.operations.defects.heat import Heat
from rugosity.operations.defects.nan_filters import spread_indices
from rugosity.operations.defects.options import DefectOptions
from rugosity.operations.defects.results import Flaw
from rugosity.operations.defects.traits import colors_of
from rugosity.operations.plane import Plane

MOST_FLAWS = 1000
_AROUND = np.ones((3, 3), bool)
_SURROUND = 3  # Cells around a flaw: the first may hold more of it, and the others show the material.
# Pixels. Outlining is bounded, so that a ruined image takes no longer than a few good ones.
LARGEST_OUTLINED, _OUTLINED_IN_ALL = 1 << 18, 1 << 21
# A flaw has an outline of its own if its contrast is this many times what the material around it reaches.
_CLEAR, _REACHED = 1.6, 0.98
_PLAIN = 3.5  # From this many, it needs no more smoothing.
# What noise reaches, over its usual magnitude. A quantile so high would heed a nearby edge of the design.
_STRAY = 2.45
_TURNS = np.linspace(0, np.pi, 90, endpoint=False)


class Outline(NamedTuple):
    flaw: Flaw
    pixels: Mask
    """Within the flaw's box."""


class Findings(NamedTuple):
    outlines: list[Outline]
    """The highest score first."""
    heat: Heat
    """A flaw under the minimum size is lowered to the threshold."""
    unlisted: int = 0


def find_flaws(plane: Plane, heat: Heat, options: DefectOptions, rim: float) -> Findings:
    """A flaw is a patch of cells above `rim` times the threshold, of which one is above the threshold."""
    if not plane.spacing and (options.min_area_mm2 or options.min_length_mm):
        raise InvalidOptionsError(
            "A minimum size in millimeters needs the pixels' spacing, and the file states none. "
            "Give decode.spacing, or use `min_area` and `min_length`."
        )
    threshold = np.float64(options.threshold)
    hot = heat.cells > threshold
    if not hot.any():
        return Findings([], heat)
    from scipy import ndimage

    labels, count = ndimage.label(heat.cells > rim * threshold, _AROUND)
    peaks, boxes = np.zeros(count + 1), ndimage.find_objects(labels)
    np.maximum.at(peaks, labels[hot], heat.cells[hot])
    order = np.argsort(-peaks, kind="stable")[: np.count_nonzero(peaks)]
    outlines, small, allowance = [], [], _OUTLINED_IN_ALL
    for label in order[:MOST_FLAWS].tolist():
        rows, columns = (
            slice(max(0, span.start - _SURROUND), min(size, span.stop + _SURROUND))
            for span, size in zip(boxes[label - 1], labels.shape, strict=True)
        )
        down, across = heat.down[rows.start : rows.stop + 1], heat.across[columns.start : columns.stop + 1]
        window = slice(int(down[0]), int(down[-1])), slice(int(across[0]), int(across[-1]))
        inside = True if plane.mask is None else plane.mask[window]
        own = labels[rows, columns] == label
        others = (labels[rows, columns] > 0) & (peaks[labels[rows, columns]] > 0) & ~own
        # The filters may see no more of a wide blot than its rim.
        crest = heat.cells[rows, columns] >= (peaks[label] + 3 * rim * threshold) / 4
        core = _solid(own & crest) & ~others
        pixels = _in_pixels(core, down, across) & inside
        if pixels.size <= min(allowance, LARGEST_OUTLINED):
            allowance -= pixels.size
            near = ndimage.binary_dilation(_solid(own), _AROUND)
            zones = (_in_pixels(zone & ~others, down, across) & inside for zone in (near, ~near))
            layers = [layer[window] for layer in colors_of(plane) or [plane.pixels]]
            pixels = _by_contrast(layers, pixels, *zones)
        if not pixels.any():
            pixels = _in_pixels(own, down, across)
        outline = _measured(pixels, window, float(peaks[label]), plane.spacing)
        if _is_large_enough(outline.flaw, options):
            outlines.append(outline)
        else:
            small.append(label)
    if small:
        ceiling = np.nextafter(np.float32(threshold), np.float32(0))
        heat = replace(heat, cells=np.where(hot & np.isin(labels, small), ceiling, heat.cells))
    return Findings(outlines, heat, max(0, len(order) - MOST_FLAWS))


def _solid(cells: Mask) -> Mask:
    from scipy import ndimage

    return np.asarray(ndimage.binary_fill_holes(cells | ndimage.binary_closing(cells, _AROUND)))


def _in_pixels(cells: Mask, down: Array, across: Array) -> Mask:
    return cells.repeat(np.diff(across), 1).repeat(np.diff(down), 0)


def _by_contrast(layers: Sequence[Array], core: Mask, near: Mask, around: Mask) -> Mask:
    """The pixels that have half of the flaw's contrast, or else the core, as for a fault of texture."""
    from scipy import ndimage

    places = np.flatnonzero(around)
    if not (places.size and core.any()):
        return core
    places, seen = places[spread_indices(places.size)], near | around
    unit = max(float(np.abs(layer[seen], dtype=np.float64).max()) for layer in layers) or 1.0
    gaps = []
    for layer in layers:
        values = np.divide(layer, unit, out=np.zeros(layer.shape), where=seen)
        gaps.append(((values - np.median(values.flat[places])) * seen).astype(np.float32))
    if len(gaps) > 1:  # Brightness, and two hues, which vary far less on most materials.
        gaps = [gaps[0] + gaps[1] + gaps[2], gaps[0] - gaps[1], 2 * gaps[2] - gaps[0] - gaps[1]]
    # A thin scratch shows best as it is, and a faint stain when smoothed.
    clearest, clear = _CLEAR, None
    for side in (1, 3, 7, 15):
        for gap in gaps:
            smooth = ndimage.uniform_filter(gap, side)
            noise = _STRAY * _share_of(np.abs(smooth.flat[places]), 0.6) + 1e-6
            for contrast in (smooth, -smooth):
                if (peak := _share_of(contrast[core], _REACHED)) > clearest * noise:
                    clearest, clear = peak / noise, contrast > max(noise, (peak - noise / 2) / 2)
        if clearest > _PLAIN:
            break
    if clear is None or (clearest < _PLAIN and np.count_nonzero(clear & core) < np.count_nonzero(core) / 3):
        return core
    pieces, count = ndimage.label(clear & near, _AROUND)
    # A speck of noise is small beside the flaw's chief piece, or lies outside the core.
    sizes = np.bincount(pieces[core & clear], minlength=count + 1)
    return np.asarray(ndimage.binary_fill_holes((sizes > sizes.max() / 10)[pieces]) & seen)


def _share_of(values: Array, share: float) -> float:
    place = int(share * (values.size - 1))
    return float(np.partition(values, place)[place])


def _measured(
    pixels: Mask, window: tuple[slice, slice], score: float, spacing: Sequence[float] | None
) -> Outline:
    rows, columns = np.flatnonzero(pixels.any(1)), np.flatnonzero(pixels.any(0))
    pixels = pixels[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1].copy()
    (height, width), area = pixels.shape, int(np.count_nonzero(pixels))
    box = Box(
        x=window[1].start + int(columns[0]), y=window[0].start + int(rows[0]), width=width, height=height
    )
    flaw = Flaw(
        box=box,
        score=score,
        area=area,
        length=_length(pixels, 1, 1),
        area_mm2=area * spacing[0] * spacing[1] if spacing else None,
        length_mm=_length(pixels, spacing[0], spacing[1]) if spacing else None,
    )
    return Outline(flaw, pixels)


def _length(pixels: Mask, tall: float, wide: float) -> float:
    """The greatest width between the jaws of a caliper, turned in steps of two degrees."""
    if pixels.shape[0] > pixels.shape[1]:
        return _length(pixels.T, wide, tall)
    rows = np.flatnonzero(pixels.any(1))
    ends = np.concatenate([pixels.argmax(1)[rows], pixels.shape[1] - 1 - pixels[:, ::-1].argmax(1)[rows]])
    down, across = tall * np.cos(_TURNS), wide * np.sin(_TURNS)
    shadows = np.outer(np.tile(rows, 2), down) + np.outer(ends, across)
    return float((np.ptp(shadows, 0) + np.abs(down) + across).max())


def _is_large_enough(flaw: Flaw, options: DefectOptions) -> bool:
    sizes = flaw.area, flaw.length, flaw.area_mm2, flaw.length_mm
    least = options.min_area, options.min_length, options.min_area_mm2, options.min_length_mm
    return all((size or 0) >= (bound or 0) for size, bound in zip(sizes, least, strict=True))
