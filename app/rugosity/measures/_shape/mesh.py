"""The marching cubes mesh of a mask, or its marching squares in a plane, and the mesh's convex hull.

A cell's facets depend only on which of its corners are inside, so they are made once for each case and the
mesh itself is never built.
"""

import itertools
import math
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from rugosity.core.arrays import Array, Floats, Mask
from rugosity.numerics.jit import kernel

# Just above a half, so that pixels which meet only at a corner or an edge stay apart in every cell alike.
_LEVEL = 0.5 + 1e-6


class Solid(NamedTuple):
    """In a plane, these are the area and the perimeter."""

    volume: float
    surface: float


def mesh_solid(mask: Mask, spacing: tuple[float, ...]) -> Solid:
    flux, surface = _add_cells(mask.reshape(-1, *mask.shape[-2:]), _case_terms(spacing))
    return Solid(abs(flux) * math.prod(spacing), surface)


def convex_hull(mask: Mask, spacing: tuple[float, ...]) -> tuple[Solid, float]:
    """Of the mesh, whose vertices lie half a step from the pixels' centers; and its greatest diameter."""
    if mask.ndim == 2:  # Qhull takes longer to start than a cell takes in all.
        area, perimeter, diameter = _convex_polygon(mask, *spacing)
        return Solid(area, perimeter), diameter
    from scipy.spatial import ConvexHull
    from scipy.spatial.distance import pdist

    hull = ConvexHull(_outer_vertices(mask))
    surface = _sizes(_normals(hull.points[hull.simplices]), spacing).sum()
    return Solid(hull.volume * math.prod(spacing), surface), pdist(hull.points[hull.vertices] * spacing).max()


def warm_up() -> None:
    _facets(3)


def _outer_vertices(mask: Mask) -> Floats:
    """Few vertices, with the hull's among them: of pixels that end a row and lie between no two others."""
    rows = mask.reshape(-1, mask.shape[-1])
    filled, width = np.flatnonzero(rows.any(axis=1)), rows.shape[1]
    ends = rows.argmax(axis=1)[filled], width - 1 - rows[:, ::-1].argmax(axis=1)[filled]
    places = np.column_stack(
        np.unravel_index(np.concatenate([filled * width + end for end in ends]), mask.shape)
    )
    padded = np.ascontiguousarray(np.pad(mask, 2))
    flat = (places + 2) @ padded.strides
    steps = np.array(list(itertools.product(range(-2, 3), repeat=mask.ndim))) @ padded.strides
    for step in steps[steps > 0]:
        free = ~(padded.ravel()[flat + step] & padded.ravel()[flat - step])
        places, flat = places[free], flat[free]
    sides = np.concatenate([np.eye(mask.ndim, dtype=np.int64), -np.eye(mask.ndim, dtype=np.int64)])
    vertices: Floats = (places[:, None] + sides / 2)[~padded.ravel()[flat[:, None] + sides @ padded.strides]]
    return vertices


@lru_cache(maxsize=16)
def _case_terms(spacing: tuple[float, ...]) -> Floats:
    """For each case: the flux at height 0, its growth with the height, and the surface.

    By the divergence theorem, the volume is the flux of the first coordinate through the facets.
    """
    facets, case_of = _facets(len(spacing))
    normals = _normals(facets)
    terms = normals[:, 0] * facets[..., 0].mean(axis=1), normals[:, 0], _sizes(normals, spacing)
    return np.array([np.bincount(case_of, term, 2**2 ** len(spacing)) for term in terms])


@cache
def _facets(dimensions: int) -> tuple[Floats, Array]:
    """The vertices of every case's facets within its cell, and the case of each facet."""
    from skimage.measure import find_contours, marching_cubes

    facets, corners = [], np.arange(2**dimensions).reshape((2,) * dimensions)
    for case in range(1, 2**corners.size - 1):
        cell = (case >> corners & 1).astype(np.float64)
        if dimensions == 2:
            found = find_contours(cell, _LEVEL)
        else:
            vertices, faces, *_ = marching_cubes(cell, _LEVEL)
            found = vertices[faces]
        facets += [(facet, case) for facet in found]
    shapes, cases = zip(*facets, strict=True)
    return np.array(shapes, np.float64).round(4), np.array(cases)


def _normals(facets: Floats) -> Floats:
    """Each as long as its facet is large."""
    edges = facets[:, 1:] - facets[:, :1]
    return edges[:, 0, ::-1] * (1, -1) if facets.shape[1] == 2 else np.cross(edges[:, 0], edges[:, 1]) / 2


def _sizes(normals: Floats, spacing: tuple[float, ...]) -> Floats:
    sizes: Floats = np.linalg.norm(normals * np.divide(math.prod(spacing), spacing), axis=1)
    return sizes


@kernel
def _add_cells(mask: Mask, terms: Floats) -> tuple[float, float]:
    """The flux and the surface. A plane is one slice, and has only the 16 cases of a square."""
    depth, height, width = mask.shape
    cases = terms.shape[1]
    cubes = int(cases > 16)
    counts, heights = np.zeros(cases), np.zeros(cases)
    left = np.zeros(width + 2, np.uint8)  # The corners on the left of each cell, in the even bits.
    crossed, full = np.zeros(width // 8 * 8 + 8, np.uint8), np.uint8(cases - 1)
    words = crossed.view(np.uint64)
    for z in range(depth + cubes):
        for y in range(height + 1):
            left[:] = 0
            for row in range(2 + 2 * cubes):
                k, i = z - cubes + row // 2, y - 1 + row % 2
                if 0 <= k < depth and 0 <= i < height:
                    line, bit = mask[k, i], np.uint8(1 << 2 * row)
                    for x in range(width):
                        left[x + 1] |= bit if line[x] else np.uint8(0)
            for x in range(width + 1):
                cell = np.uint8(left[x] | left[x + 1] << 1)
                crossed[x] = cell if cell != full else 0
            for word in range(
                words.size
            ):  # Most cells lie inside or outside, and are passed eight at a time.
                for x in range(8 * word, 8 * word + 8 if words[word] else 0):
                    counts[crossed[x]] += 1
                    heights[crossed[x]] += z if cubes else y
    flux = surface = 0.0
    for case in range(cases):
        flux += counts[case] * terms[0, case] + heights[case] * terms[1, case]
        surface += counts[case] * terms[2, case]
    return flux, surface


@kernel
def _convex_polygon(mask: Mask, down: float, across: float) -> tuple[float, float, float]:
    """Area, perimeter and diameter, by Andrew's chain. Vertices are counted in half steps, and so exactly."""
    height, width = mask.shape
    # The outermost vertex at each level, down the left side and then up the right.
    levels = 2 * height + 1
    outermost = np.full(2 * levels, 2 * width)
    for y in range(height):
        first, last = 0, width - 1
        while first < width and not mask[y, first]:
            first += 1
        while last > first and not mask[y, last]:
            last -= 1
        for step in range(3 if first < width else 0):
            left, right = 2 * y + step, 2 * levels - 1 - (2 * y + step)
            outermost[left] = min(outermost[left], 2 * first - step % 2)
            outermost[right] = min(outermost[right], -2 * last - step % 2)
    ys, xs = np.empty(2 * levels, np.int64), np.empty(2 * levels, np.int64)
    size = fixed = 0
    for place in range(2 * levels):
        if place == levels:
            fixed = size
        if outermost[place] == 2 * width:
            continue
        y, x = (place, outermost[place]) if place < levels else (2 * levels - 1 - place, -outermost[place])
        while size > fixed + 1 and (
            (ys[size - 1] - ys[size - 2]) * (x - xs[size - 2])
            <= (xs[size - 1] - xs[size - 2]) * (y - ys[size - 2])
        ):
            size -= 1
        ys[size], xs[size] = y, x
        size += 1
    twice, perimeter, widest = 0, 0.0, 0.0
    for i in range(size):
        j = i - 1 if i else size - 1
        twice += (ys[i] - ys[j]) * (xs[i] + xs[j])
        perimeter += math.sqrt(((ys[i] - ys[j]) * down) ** 2 + ((xs[i] - xs[j]) * across) ** 2)
        for j in range(i):
            widest = max(widest, ((ys[i] - ys[j]) * down) ** 2 + ((xs[i] - xs[j]) * across) ** 2)
    return abs(twice) / 8 * (down * across), perimeter / 2, math.sqrt(widest) / 2
