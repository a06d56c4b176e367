"""2-D or 3-D regions laid out along one line, in which each neighbor is a fixed way ahead or behind.

Zeros part the rows, slices and regions and stand for what is outside, so kernels need no mask and no test
for edges. They visit only the chunks of the line that hold part of a region, a vector at a time.
"""

import itertools
from functools import cache
from typing import Any, Final, NamedTuple, TypeAlias

import numpy as np

from rugosity.core.arrays import Array, Floats, Mask, frozen
from rugosity.core.patch import Patches
from rugosity.numerics.bins import Bins, assign_bins
from rugosity.numerics.jit import kernel
from rugosity.numerics.simd import any_set, load
from rugosity.numerics.small_patches import JoinedPatches
from rugosity.numerics.tally import BATCH

LANES: Final = 16
CHUNKS_PER_BATCH: Final = BATCH // LANES

# Pixels that have matrices of their own: a region, or one of its slices.
Part: TypeAlias = Any
_FIELDS = (
    *("region", "pixels", "levels"),
    *("first", "last"),  # Its chunks.
    *(
        "start",
        "slab",
        "pitch",
    ),  # Its region's first pixel, and the steps to the next slice and row.
    *("depth", "height", "width"),
    *("reach_z", "reach_y", "reach_x"),  # The longest steps that stay in the box or in the zeros around it.
)
_PART = np.dtype([(name, np.int64) for name in _FIELDS])


class Lattice(NamedTuple):
    line: Array
    """Each pixel's gray level from 1, as uint16."""
    chunks: Array
    """Where each stretch of LANES numbers starts. They cover all that is not 0, and none spans two slices."""
    parts: Array

    def box(self, line: Array, region: int) -> Array:
        """The (z, y, x) view of a region's box in any array that is laid out like `line`."""
        part = self.parts[self.parts["region"].searchsorted(region)]
        slabs = line[part["start"] :][: part["depth"] * part["slab"]]
        return slabs.reshape(part["depth"], -1, part["pitch"])[:, : part["height"], : part["width"]]

    def by_slice(self) -> "Lattice":
        """With a part for each slice that holds any of its region."""
        depths = self.parts["depth"]
        parts = self.parts.repeat(depths)
        starts = parts["start"] + parts["slab"] * (
            np.arange(parts.size) - (depths.cumsum() - depths).repeat(depths)
        )
        stops = starts + parts["slab"]
        parts["first"], parts["last"] = self.chunks.searchsorted(starts), self.chunks.searchsorted(stops)
        parts["pixels"] = [
            np.count_nonzero(self.line[start:stop]) for start, stop in zip(starts, stops, strict=True)
        ]
        return self._replace(parts=parts[parts["pixels"] > 0])


def lay_out(patches: Patches, bins: Floats, distance: int = 1) -> Lattice:
    """With a row of `Bins` for each patch, and room for steps of up to `distance` along each axis."""
    if isinstance(patches, JoinedPatches):
        pixels, mask, shapes = patches.pixels, patches.mask, patches.shapes
    else:
        shapes = np.array([patch.pixels.shape for patch in patches])
        pixels, mask = (
            _joined([patch.pixels for patch in patches]),
            _joined([patch.mask for patch in patches]),
        )
    parts = np.empty(len(shapes), _PART)
    line = np.zeros(_place(shapes, np.array(patches.counts), distance, parts), np.uint16)
    _fill(pixels, mask, bins, parts, line)
    return Lattice(line, _find_chunks(line, parts), parts)


def _joined(arrays: list[Array]) -> Array:
    """The widest of the patches' forms holds the others' numbers exactly."""
    return arrays[0].reshape(-1) if len(arrays) == 1 else frozen(np.concatenate(arrays, axis=None))


def lattice_bytes(area: int, distance: int) -> int:
    """Of the line and its chunks. A longer step may double each side of a small box."""
    return 5 * area + (distance > 1) * min(
        30 * area, round(8 * distance * area ** (2 / 3) + 30 * distance**3)
    )


@cache
def neighbor_steps(dimensions: int, distance: int = 1) -> Array:
    """The (z, y, x) steps to all neighbors, in order, so that the later half are the directions."""
    span = range(-distance, distance + 1)
    steps = itertools.product(span if dimensions == 3 else [0], span, span)
    return frozen(np.array([step for step in steps if any(step)], np.int64))


@kernel
def offsets_of(part: Part, steps: Array) -> Array:
    """For (z, y, x) steps. One that is longer than the box is cut to one that also leaves it."""
    offsets = np.empty(len(steps), np.int64)
    for index in range(len(steps)):
        z = min(max(steps[index, 0], -part["reach_z"]), part["reach_z"])
        y = min(max(steps[index, 1], -part["reach_y"]), part["reach_y"])
        x = min(max(steps[index, 2], -part["reach_x"]), part["reach_x"])
        offsets[index] = z * part["slab"] + y * part["pitch"] + x
    return offsets


@kernel(inline=True)
def hops_past_chunk(step: int) -> int:
    """A sweep that builds on its own results looks back this many steps, to where they are finished."""
    return -(-LANES // abs(step))


@kernel
def _place(shapes: Array, counts: Array, distance: int, parts: Array) -> int:
    """Returns the length of the line."""
    length, volumes = 0, shapes.shape[1] == 3
    for region in range(parts.size):
        part, shape = parts[region], shapes[region]
        depth, height, width = shape[0] if volumes else 1, shape[-2], shape[-1]
        z, y, x = min(distance, depth) if volumes else 0, min(distance, height), min(distance, width)
        pitch = width + x
        slab = pitch * (height + (max(y, -(-LANES // pitch)) if volumes else 0))
        margin = z * slab + y * pitch + x + 2 * LANES
        part["region"], part["pixels"] = region, counts[region]
        part["depth"], part["height"], part["width"] = depth, height, width
        part["reach_z"], part["reach_y"], part["reach_x"] = z, y, x
        part["start"], part["slab"], part["pitch"] = length + margin, slab, pitch
        length += 2 * margin + depth * slab + LANES
    return length


@kernel
def _fill(pixels: Array, masks: Mask, table: Floats, parts: Array, line: Array) -> None:
    """The masks of full boxes may be left out. Several rows are binned at once, since a cell's are short."""
    read = masked = 0
    for region in range(parts.size):
        part, row = parts[region], table[region]
        part["levels"] = int(row[3])
        bins, height, width = Bins(row[0], row[1], row[2], part["levels"]), part["height"], part["width"]
        has_mask, band = (
            masks.size == pixels.size or part["pixels"] < part["depth"] * height * width,
            max(1, BATCH // width),
        )
        numbers = np.empty(band * width, np.uint16)
        for z in range(part["depth"]):
            for top in range(0, height, band):
                rows = min(band, height - top)
                size = rows * width
                assign_bins(pixels[read : read + size], bins, 1, numbers)
                read += size
                if has_mask:
                    for x in range(size):
                        numbers[x] *= masks[np.uint64(masked + x)]
                    masked += size
                for y in range(rows):
                    place = part["start"] + z * part["slab"] + (top + y) * part["pitch"]
                    for x in range(width):
                        line[np.uint64(place + x)] = numbers[np.uint64(y * width + x)]


@kernel
def _find_chunks(line: Array, parts: Array) -> Array:
    chunks, count = np.empty(line.size // LANES + 1, np.int64), 0
    for part in parts:
        part["first"], place = count, part["start"]
        while place < part["start"] + part["depth"] * part["slab"]:
            if any_set(load(line, place, LANES)):
                while not line[place]:
                    place += 1
                chunks[count] = place
                count += 1
            place += LANES
        part["last"] = count
    return chunks[:count]
