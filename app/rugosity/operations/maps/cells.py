"""The cells of a feature map: what they cost, and their values."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from rugosity.core.arrays import Array, Floats
from rugosity.core.measure import Row
from rugosity.core.model import Notice
from rugosity.core.patch import Patch, Surroundings
from rugosity.core.undefined import Undefined
from rugosity.io.channels import luma_within
from rugosity.measures._intensity.binning import BinnedMeasure
from rugosity.measures._intensity.hot_pixels import has_hot_pixels, usual_range
from rugosity.measures._perception.display import PictureMeasure
from rugosity.numerics.forks import in_forks, processes_for
from rugosity.numerics.patches import make_patch
from rugosity.numerics.threads import on_threads
from rugosity.operations.features import at_scale, region_rows
from rugosity.operations.maps.bands import slide_in_bands
from rugosity.operations.maps.options import MapOptions
from rugosity.operations.maps.windows import Windows
from rugosity.operations.plane import Plane
from rugosity.operations.score.region_patches import Prepared, patches_of
from rugosity.operations.score.shared_bins import shares_bins, usual_span, with_range

_SECONDS_PER_WINDOW = 10e-6
_SECONDS_PER_WINDOW_PIXEL = 0.3e-9
# A lighter window is mostly Python, on which threads only wait for each other.
_SECONDS_WORTH_THREADS = 300e-6
_SECONDS_PER_RUN = 0.01  # Of windows that a core takes at a time.
_GROUP_PIXELS = 1 << 15  # In the windows that are measured in one call.
_VOLUME_SLIDING = 3  # A voxel has three times the directions of a pixel.
_PARTIAL_WINDOWS = (
    "partial_windows",
    "A window across the mask's edge is scored on its inside pixels, and fewer pixels lower an entropy.",
)
_HOT_PIXELS = (
    "hot_pixels",
    "A few hot or dead pixels lie far from the rest. They stretch the scale only of their own windows.",
)


class Cells:
    """One feature over windows: by the measure's own sliding kernel if it has one, else one at a time."""

    def __init__(self, options: MapOptions, windows: Windows) -> None:
        self._measure, self._scale = options.measure.params, options.measure.scales[0]
        self._output, self._windows = options.chosen_output, windows
        *deep, height, width = windows.shape
        self._by_slice = bool(deep) and not self._measure.volumetric
        side, self._slide_seconds = max(1, windows.side // self._scale), None
        if deep and not self._by_slice:
            self._window_seconds = self._measure.volume_cost(side**3)
        else:
            self._window_seconds = self._measure.cost(side**2) * (windows.side if deep else 1)
        # Windows of one voxel need no third axis, which makes a filter's response map quick.
        self._flattened = bool(deep) and windows.side == windows.stride == 1
        if self._scale == 1 and (not deep or self._flattened or self._measure.slides_volumes):
            rows = math.prod(deep) * height
            seconds = self._measure.slide_cost(rows, width, self._output, windows.side, windows.stride)
            self._slide_seconds = seconds and seconds * (
                _VOLUME_SLIDING * windows.side / windows.stride if deep else 1
            )
        self._warnings: set[tuple[str, str]] = set()

    @property
    def slides(self) -> bool:
        return self._slide_seconds is not None

    @property
    def sliding_note(self) -> str:
        return "" if self._slide_seconds is None else self._measure.sliding_note

    @property
    def warnings(self) -> list[Notice]:
        return [Notice(code=code, detail=detail) for code, detail in sorted(self._warnings)]

    def cost(self, inside_share: float) -> float:
        if self._slide_seconds is not None:
            return self._slide_seconds
        pixels = math.pow(self._windows.side, len(self._windows.shape))
        cutting = _SECONDS_PER_WINDOW + _SECONDS_PER_WINDOW_PIXEL * pixels
        return self._windows.count * (cutting + inside_share * self._window_seconds)

    def compute(self, plane: Plane) -> Floats:
        if shares_bins(self._measure):
            self._measure = with_range(self._measure, usual_span([self._frame(plane)]))
        values = self._score_each(plane) if self._slide_seconds is None else self._slide(plane)
        if np.isnan(values.flat[values.size // 2]) and np.isnan(np.fmax.reduce(values, axis=None)):
            self._explain_blank(plane)
        elif plane.mask is not None and self._windows.side > 1 and not plane.mask.all():
            self._warnings.add(_PARTIAL_WINDOWS)
        return values

    def _frame(self, plane: Plane) -> Patch:
        layers = [self._gray(plane, ()), *(plane.colors if self._measure.uses_color else ())]
        tasks = [partial(make_patch, layer, plane.mask, crop=False) for layer in layers]
        patch, *colors = on_threads(tasks, _SECONDS_PER_WINDOW_PIXEL * len(layers) * plane.pixels.size)
        patch.channels = tuple(colors)
        return patch

    def _gray(self, plane: Plane, box: tuple[slice, ...]) -> Array:
        colors = [color[box] for color in plane.colors] if plane.is_luma else ()
        return luma_within(plane.pixels[box], colors, None if plane.mask is None else plane.mask[box])

    def _slide(self, plane: Plane) -> Floats:
        patch = self._frame(plane)
        if not patch.count:
            return self._blank()
        values = self._slid(patch)
        if self._follows_extremes(patch) and has_hot_pixels(patch):
            self._warnings = {_HOT_PIXELS}
            values = self._mended(plane, patch, self._blank() if values is None else values)
        if values is None:  # The image has no one scale, but its windows may each have theirs.
            self._slide_seconds = None
            return self._score_each(plane)
        return values

    def _slid(self, patch: Patch) -> Floats | None:
        if self._flattened and not self._measure.slides_volumes:
            patch = _flat(patch)
        windows = replace(self._windows, shape=patch.pixels.shape)
        values = slide_in_bands(self._measure, patch, self._output, windows, self.cost(1))
        if values is None:
            return None
        self._keep_warnings(patch)
        return values.reshape(self._windows.cells)

    def _mended(self, plane: Plane, patch: Patch, values: Floats) -> Floats | None:
        """The windows without a hot pixel take their values from the image without them."""
        low, high = map(np.float64, usual_range(patch))
        inside = np.True_ if plane.mask is None else plane.mask
        hot = ((patch.pixels < low) | (patch.pixels > high)) & inside
        mended = self._slid(make_patch(self._gray(plane, ()), inside & ~hot, crop=False))
        if mended is not None:
            np.copyto(mended, values, where=self._windows.holding(hot))
        return mended

    def _follows_extremes(self, patch: Patch) -> bool:
        if isinstance(self._measure, BinnedMeasure):
            return self._measure.follows_extremes(patch, self._output)
        return bool(self._measure.sliding_note) and not isinstance(self._measure, PictureMeasure)

    def _score_each(self, plane: Plane) -> Floats:
        values, windows = self._blank(), self._windows
        reached = (
            np.ones(values.shape, np.bool_) if plane.mask is None else windows.holding(plane.mask.copy())
        )
        wanted = np.flatnonzero(reached)
        if not wanted.size:
            return values
        # The first window goes alone, so that the others find its kernels loaded.
        seconds = self.cost(1) * wanted.size / values.size
        count = min(wanted.size - 1, math.ceil(seconds / _SECONDS_PER_RUN))
        found = [self._score_run(plane, wanted[:1])]
        tasks = [partial(self._score_run, plane, run) for run in np.array_split(wanted[1:], max(count, 1))]
        if (processes := min(processes_for(seconds), len(tasks))) > 1:
            found += in_forks(tasks, processes)
        else:
            found += on_threads(tasks, seconds if self._window_seconds >= _SECONDS_WORTH_THREADS else 0)
        values.flat[wanted] = np.concatenate([cells for cells, _ in found])
        self._warnings.update(*(warnings for _, warnings in found))
        return values

    def _score_run(self, plane: Plane, places: Array) -> tuple[Floats, set[tuple[str, str]]]:
        """The cells at these flat places, and the warnings so far, which a fork has to hand back."""
        corners = np.column_stack(np.unravel_index(places, self._windows.cells)) * self._windows.stride
        most = max(1, _GROUP_PIXELS // self._windows.side ** len(self._windows.shape))
        cells = [
            np.nan if isinstance(value, Undefined) else value
            for first in range(0, len(corners), most)
            for value in self._score(plane, corners[first : first + most].tolist())
        ]
        return np.array(cells), self._warnings

    def _score(self, plane: Plane, corners: list[list[int]]) -> Row:
        """Small windows go to the measure together."""
        regions = [self._cut(plane, corner) for corner in corners]
        bases = [region.slices() for region in regions] if self._by_slice else [patches_of(regions)]
        groups = at_scale(bases, self._scale)
        rows = region_rows(self._measure, groups, (self._output,), by_slice=self._by_slice)
        for patches in groups:
            for patch in patches.built.values():
                self._keep_warnings(patch)
        return [value for (value,) in rows]

    def _cut(self, plane: Plane, corner: list[int]) -> Prepared:
        box = tuple([slice(start, start + self._windows.side) for start in corner])
        colors = [color[box] for color in plane.colors] if self._measure.uses_color else ()
        inside = None if plane.mask is None else plane.mask[box]
        region = Prepared(self._gray(plane, box), inside, plane.outlined, plane.spacing, colors)
        if self._measure.reach:
            region.surroundings = Surroundings(plane.pixels, plane.valid, tuple(corner))
        return region

    def _explain_blank(self, plane: Plane) -> None:
        """A map without any value says why, by the example of the window in the middle of the material."""
        windows, centers = self._windows, [length // 2 for length in self._windows.shape]
        if (mask := plane.mask) is not None and mask.any():
            for axis in range(len(centers)):
                found = np.flatnonzero(mask.reshape(len(mask), -1).any(axis=1))
                centers[axis] = int(found[found.size // 2])
                mask = mask[centers[axis]]
        corner = [
            starts[min(max(center - windows.side // 2, 0) // windows.stride, len(starts) - 1)]
            for center, starts in zip(centers, windows.starts, strict=True)
        ]
        (reason,) = self._score(plane, [corner])
        detail = reason.detail if isinstance(reason, Undefined) else self.sliding_note
        self._warnings.add(("no_values", f"No window has a value. {detail}"))

    def _blank(self) -> Floats:
        return np.full(self._windows.cells, np.nan)

    def _keep_warnings(self, patch: Patch) -> None:
        self._warnings.update(patch.warnings, patch.base.warnings)


def _flat(patch: Patch) -> Patch:
    """A volume's slices, one below the other."""
    pixels, mask = (
        each.reshape(-1, each.shape[-1]) if each.size else each for each in (patch.pixels, patch.mask)
    )
    channels = tuple(map(_flat, patch.channels))
    return replace(patch, pixels=pixels, mask=mask, origin=(0, 0), channels=channels, shared={})
