"""IBSI's morphology of a region."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from rugosity.core.arrays import Mask, frozen
from rugosity.core.measure import Measure, Output, Values
from rugosity.core.patch import Patch
from rugosity.core.undefined import Undefined
from rugosity.measures._references import IBSI
from rugosity.measures._shape.autocorrelation import morans_i_and_gearys_c
from rugosity.measures._shape.mesh import Solid, convex_hull, mesh_solid
from rugosity.measures._shape.moments import center_of_mass, moments
from rugosity.numerics.patches import coarse_grain, make_patch

_PLANE = {
    "area": Output("Within the mesh.", "mm²", 0),
    "pixel_area": Output("The pixels' count times the area of one.", "mm²", 0),
    "perimeter": Output("Of the mesh, holes included.", "mm", 0),
    "perimeter_to_area_ratio": Output("Perimeter over area.", "1/mm", 0),
}
_VOLUME = {
    "volume": Output("V, within the mesh.", "mm³", 0, ibsi="RNU0"),
    "voxel_volume": Output("The voxels' count times the volume of one.", "mm³", 0, ibsi="YEKZ"),
    "surface_area": Output("A, of the mesh, cavities included.", "mm²", 0, ibsi="C0JK"),
    "surface_to_volume_ratio": Output("A / V.", "1/mm", 0, ibsi="2PR5"),
    "compactness_1": Output("V / √(π A³).", "", 0, ibsi="SKGS"),
    "compactness_2": Output("36π V² / A³.", "", 0, 1, ibsi="BQWJ"),
    "least_axis_length": Output(
        "Four standard deviations along the third principal axis.", "mm", 0, ibsi="7J51"
    ),
    "flatness": Output("The least axis over the major axis.", "", 0, 1, ibsi="N17B"),
}
_EITHER = {
    "sphericity": Output(
        "The surface of an equally large ball or disc over the region's.", "", 0, 1, ibsi="QCFX"
    ),
    "spherical_disproportion": Output("One over the sphericity.", "", 1, ibsi="KRCK"),
    "asphericity": Output("The spherical disproportion less 1.", "", 0, ibsi="25C7"),
    "maximum_diameter": Output("Between the mesh's farthest vertices.", "mm", 0, ibsi="L0JK"),
    "major_axis_length": Output(
        "Four standard deviations along the first principal axis.", "mm", 0, ibsi="TDIC"
    ),
    "minor_axis_length": Output("The same along the second.", "mm", 0, ibsi="P9VJ"),
    "elongation": Output("The minor axis over the major axis.", "", 0, 1, ibsi="Q3CK"),
    "extent": Output("Volume or area over that of the upright bounding box.", "", 0, 1, ibsi="PBX1"),
    "box_surface_ratio": Output("Surface or perimeter over that of the box.", "", 0, ibsi="R59B"),
    "ellipsoid_density": Output(
        "Volume or area over that of the axes' ellipsoid or ellipse.", "", 0, ibsi="6BDE"
    ),
    "ellipsoid_surface_ratio": Output(
        "Surface or perimeter over that of the ellipsoid, by IBSI's series.", "", 0, ibsi="RDD2"
    ),
    "solidity": Output("Volume or area over that of the convex hull.", "", 0, 1, ibsi="R3ER"),
    "hull_surface_ratio": Output("Surface or perimeter over that of the convex hull.", "", 0, ibsi="7T7F"),
    "center_of_mass_shift": Output(
        "From the centroid to the centroid weighted by value.", "mm", 0, ibsi="KLMA"
    ),
    "integrated_intensity": Output("The mean value times the volume or area.", ibsi="99N0"),
    "morans_i": Output("Spatial autocorrelation: above 0 where near pixels are alike.", ibsi="N365"),
    "gearys_c": Output("Spatial contrast: below 1 where near pixels are alike.", "", 0, ibsi="NPT7"),
}
_OUTPUTS = {
    **{name: replace(output, dimensions=2) for name, output in _PLANE.items()},
    **{name: replace(output, dimensions=3) for name, output in _VOLUME.items()},
    **_EITHER,
}
_Values = dict[str, float | Undefined]
_ABSENT: dict[int, _Values] = {
    2: dict.fromkeys(_VOLUME, Undefined("not_applicable", "Only a volume has this.")),
    3: dict.fromkeys(_PLANE, Undefined("not_applicable", "Only a plane has this.")),
}
_BY_VALUE = frozenset({"integrated_intensity", "center_of_mass_shift", "morans_i", "gearys_c"})
_AXES = ("major_axis_length", "minor_axis_length", "least_axis_length")
_POINT = Undefined("too_small", "One pixel has no axes to compare.")
_THIN = Undefined("degenerate", "The region is one pixel thin, so its ellipsoid has no volume.")
_NO_MASS = Undefined("degenerate", "The values add up to zero, so they have no center of mass.")
_FLAT = Undefined("flat", "All values are equal.")


class Shape(Measure):
    """The size and form of a region in a plane or a volume: IBSI's morphological features.

    Volume and surface are those of the marching cubes mesh, which runs halfway between the voxels inside and
    those outside. In a plane, area and perimeter are those of marching squares. The principal axes come from
    the sample covariance of the pixels' centers. A region may have holes and several pieces.

    Lengths are in millimeters. Where the image states no spacing they are in pixels, and the reply says so.
    The form is that of the region before `keep` took pixels from it, as in IBSI. The last four outputs also
    read the values of the pixels that were kept. Moran's I and Geary's C weigh every pair of pixels by one
    over its distance, without sampling.

    Example: the mesh of a square of 10×10 pixels cuts an eighth of a pixel from each corner, so its area is
    99.5 and its perimeter is 36 + 2√2.
    """

    name = "shape"
    reference = IBSI
    volumetric = True

    def outputs(self) -> Mapping[str, Output]:
        return _OUTPUTS

    def cost(self, pixels: int) -> float:
        return 5e-5 + 1e-7 * pixels

    def volume_cost(self, voxels: int) -> float:
        return 1e-3 + 3e-7 * voxels

    def memory(self, area: int, inside: int) -> int:
        return (1 << 22) + 120 * area

    def compute(self, patch: Patch, outputs: Sequence[str]) -> Values:
        dimensions = patch.pixels.ndim
        if patch.spacing is None:
            patch.warn(
                "no_spacing", "The image states no spacing, so `shape` is in pixels. Give decode.spacing."
            )
        spacing = tuple(map(float, patch.spacing or (patch.scale,) * dimensions))
        mask = outline = _inside(patch)
        if (before := patch.base.outline) is not None:
            outline = _inside(coarse_grain(make_patch(before, before, crop=False), patch.scale, crop=False))
        count, centroid, variances, sides = moments(outline, spacing)
        solid = mesh_solid(outline, spacing)
        values = _ABSENT[dimensions] | _sizes(solid, count * math.prod(spacing), sides)
        values |= _axes(solid, count, variances)
        if {"solidity", "hull_surface_ratio", "maximum_diameter"}.intersection(outputs):
            hull, values["maximum_diameter"] = convex_hull(outline, spacing)
            values["solidity"] = min(solid.volume / hull.volume, 1.0)
            values["hull_surface_ratio"] = solid.surface / hull.surface
        if _BY_VALUE.isdisjoint(outputs):
            return values
        stored = patch.pixels.astype(np.float64)
        total, center = center_of_mass(stored, mask, patch.offset * patch.gain)
        values["integrated_intensity"] = solid.volume * total / patch.gain / patch.count
        corner = (0,) * dimensions if before is None else patch.origin
        values["center_of_mass_shift"] = (
            _NO_MASS
            if center is None
            else math.hypot(
                *[
                    (at + start - middle) * step
                    for at, start, middle, step in zip(center, corner, centroid, spacing, strict=True)
                ]
            )
        )
        if "morans_i" in outputs or "gearys_c" in outputs:
            values["morans_i"], values["gearys_c"] = morans_i_and_gearys_c(stored, mask, spacing) or (
                _FLAT,
                _FLAT,
            )
        return values


def _inside(patch: Patch) -> Mask:
    return patch.mask if patch.mask.size else frozen(np.ones(patch.pixels.shape, np.bool_))


def _sizes(solid: Solid, counted: float, sides: list[float]) -> _Values:
    (volume, surface), box = solid, math.prod(sides)
    values: _Values = dict(
        zip(
            _PLANE if len(sides) == 2 else _VOLUME, (volume, counted, surface, surface / volume), strict=False
        )
    )
    if len(sides) == 2:
        sphericity = 2 * math.sqrt(math.pi * volume) / surface
    else:
        sphericity = math.cbrt(36 * math.pi * volume**2) / surface
        values |= {"compactness_1": sphericity**1.5 / (6 * math.pi), "compactness_2": sphericity**3}
    return values | {
        "sphericity": sphericity,
        "spherical_disproportion": 1 / sphericity,
        "asphericity": 1 / sphericity - 1,
        "extent": volume / box,
        "box_surface_ratio": surface / (2 * sum([box / side for side in sides])),
    }


def _axes(solid: Solid, count: int, variances: list[float]) -> _Values:
    from scipy.special import elliprg

    radii = [2 * math.sqrt(variance) for variance in variances]
    values: _Values = {name: 2 * radius for name, radius in zip(_AXES, radii, strict=False)}
    for name, radius in zip(("elongation", "flatness"), radii[1:], strict=False):
        values[name] = radius / radii[0] if count > 1 else _POINT
    if not radii[-1]:
        return values | {"ellipsoid_density": _THIN, "ellipsoid_surface_ratio": _THIN}
    squares = [4 * variance for variance in variances]
    if len(radii) == 2:
        ellipsoid = Solid(math.pi * math.prod(radii), 8 * elliprg(0.0, *squares))
    else:  # The sum of IBSI's series, which differs from the true surface by a few percent.
        ellipsoid = Solid(4 / 3 * math.pi * math.prod(radii), 4 * math.pi * radii[1] * elliprg(*squares))
    return values | {
        "ellipsoid_density": solid.volume / ellipsoid.volume,
        "ellipsoid_surface_ratio": solid.surface / ellipsoid.surface,
    }
