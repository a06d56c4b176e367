"""Many small regions in one array, which kernels take in one call. Its patches are those of `make_patch`."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from rugosity.core.arrays import NO_MASK, Array, Floats, Mask, frozen
from rugosity.core.patch import Patch, Patches
from rugosity.numerics.jit import kernel
from rugosity.numerics.patches import SMALLEST, all_integer, all_single, make_patch
from rugosity.numerics.statistics import Statistics, float_moments, integer_sums, of_floats, of_integers
from rugosity.numerics.tally import ZERO

_FEWEST = 4
_Finish = Callable[[int, Patch], Patch]


def make_patches(regions: Sequence[Array], masks: Sequence[Mask | None], finish: _Finish) -> Patches:
    """`finish` adds to a region's patch what its pixels do not tell."""
    if len(regions) >= _FEWEST and len({(region.dtype, region.ndim) for region in regions}) == 1:
        line = make_patch(np.concatenate(regions, axis=None)[None], _joined_masks(regions, masks), crop=False)
        if not line.offset and line.gain == 1:
            joined = JoinedPatches(line, regions, masks, finish)
            return joined if all(joined.counts) else Patches(joined)
    return Patches(map(finish, range(len(regions)), map(make_patch, regions, masks)))


class JoinedPatches(Patches):
    """At scale 1, with no offset or gain. A `Patch` costs as much as a kernel, so it is made on demand."""

    def __init__(
        self, line: Patch, regions: Sequence[Array], masks: Sequence[Mask | None], finish: _Finish
    ) -> None:
        super().__init__(())
        self.pixels, self.mask = line.pixels.reshape(-1), line.mask.reshape(-1)
        self.shapes = np.array([region.shape for region in regions])
        self._regions, self._masks, self._finish, self._integer = regions, masks, finish, not line.floating
        bounds, counts = _measure_masks(self.mask, self.shapes)
        survey = _survey_integers if self._integer else _survey_floats
        self._sums: Array = survey(self.pixels, self.mask, bounds, counts)
        self._bounds, self.counts = bounds.tolist(), counts.tolist()

    @cached_property
    def spreads(self) -> Floats:
        """Rows of the minima, the maxima, the means, and the variances or a little less."""
        if not self._integer:
            return self._sums.T
        low, high, total, squares = self._sums.T
        mean = total / self.counts
        return np.array([low, high, mean, squares / self.counts - mean * mean - 1e-4])

    def __getitem__(self, index: int) -> Patch:  # type: ignore[override]
        if index not in self.built:
            self.built[index] = self._finish(index, self._build(index))
        return self.built[index]

    def _build(self, index: int) -> Patch:
        """A count of 0 marks a region that would be cropped, or would take another form."""
        region, given, count = self._regions[index], self._masks[index], self.counts[index]
        if not count:
            return make_patch(region, given)
        sums, own = self._sums[index].tolist(), slice(self._bounds[index], self._bounds[index + 1])
        spread = of_integers(*sums, count) if self._integer else of_floats(*sums)  # type: ignore[call-arg]
        pixels = (self._narrow if spread.maximum <= 0xFF else self.pixels)[own].reshape(region.shape)
        mask = self.mask[own].reshape(region.shape) if count < region.size else NO_MASK
        patch = Patch(
            pixels, mask, count, self._integer, 0.0, 1.0, 1, (0,) * region.ndim, None, given is not None
        )
        patch.shared[Statistics] = spread
        return patch

    @cached_property
    def _narrow(self) -> Array:
        return frozen(self.pixels.astype(np.uint8)) if self.pixels.dtype == np.uint16 else self.pixels


def warm_up() -> None:
    for pixel in (1, 999, 0.5, 0.1):
        make_patches([np.full((1, 1), pixel)] * _FEWEST, [None] * _FEWEST, lambda _, patch: patch)


def _joined_masks(regions: Sequence[Array], masks: Sequence[Mask | None]) -> Mask | None:
    if all(mask is None for mask in masks):
        return None
    each = [
        np.ones(region.size, np.bool_) if mask is None else mask
        for region, mask in zip(regions, masks, strict=True)
    ]
    return np.concatenate(each, axis=None)[None]


@kernel
def _measure_masks(mask: Mask, shapes: Array) -> tuple[Array, Array]:
    """Where each region lies in the line, and its inside pixels, or 0 if they do not reach all its sides."""
    bounds, counts = np.zeros(len(shapes) + 1, np.int64), np.zeros(len(shapes), np.int64)
    for region in range(len(shapes)):
        size = 1
        for side in shapes[region]:
            size *= side
        bounds[region + 1] = bounds[region] + size
        own, count, block = mask[bounds[region] : bounds[region + 1]], 0 if mask.size else size, size
        for index in range(own.size):
            count += own[index]
        for side in shapes[region]:
            if count < size and not (
                _any_of(own, ZERO, block // side, block)
                and _any_of(own, block - block // side, block // side, block)
            ):
                count = 0
            block //= max(side, 1)
        counts[region] = count
    return bounds, counts


@kernel(inline=True)
def _any_of(mask: Mask, first: int, length: int, step: int) -> bool:
    """In the stretches of one length that recur from `first` on."""
    for start in range(first, mask.size, step):
        for index in range(start, start + length):
            if mask[index]:
                return True
    return False


@kernel
def _survey_integers(pixels: Array, mask: Mask, bounds: Array, counts: Array) -> Array:
    rows = np.empty((counts.size, 4), np.int64)
    for region in range(counts.size):
        own = slice(bounds[region], bounds[region + 1])
        for column, value in enumerate(integer_sums(pixels[own], mask[own])):
            rows[region, column] = value
    return rows


@kernel
def _survey_floats(pixels: Array, mask: Mask, bounds: Array, counts: Array) -> Floats:
    """Clears the counts of the regions whose own values would give them another form."""
    rows = np.zeros((counts.size, 4))
    for region in range(counts.size):
        own = slice(bounds[region], bounds[region + 1])
        values = pixels[own]
        if counts[region] and not (all_integer(values) or (values.itemsize == 8 and all_single(values))):
            for column, value in enumerate(float_moments(values, mask[own], counts[region])):
                rows[region, column] = value
        if max(-rows[region, 0], rows[region, 1]) < SMALLEST:
            counts[region] = 0
    return rows
