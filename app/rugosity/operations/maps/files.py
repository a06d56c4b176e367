"""A feature map as a file."""

import gzip
import io
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rugosity.core.arrays import Array, Floats
from rugosity.core.errors import InvalidOptionsError
from rugosity.core.geometry import Geometry
from rugosity.operations.maps.options import FeatureMap, MapOptions
from rugosity.operations.maps.windows import Windows
from rugosity.operations.operation import File, Job, Outcome
from rugosity.operations.plane import Plane

_LPS_TO_RAS = np.diag([-1, -1, 1, 1])


class Workings(NamedTuple):
    plane: Plane
    geometry: Geometry | None
    overlay: bool


def _npy(result: FeatureMap, _: Workings) -> bytes:
    file = io.BytesIO()
    np.save(file, result.values)
    return file.getvalue()


def _tiff(result: FeatureMap, _: Workings) -> bytes:
    import tifffile

    file = io.BytesIO()
    stated = result.model_dump(include={"feature", "unit", "window", "stride"})
    stated |= {"axes": "ZYX"} if result.z else {}
    tifffile.imwrite(file, _narrowed(result.values), photometric="minisblack", metadata=stated)
    return file.getvalue()


def _png(result: FeatureMap, workings: Workings) -> bytes:
    from rugosity.drawing.heat_map import draw_heat_map
    from rugosity.drawing.pictures import display, encode_png

    pixels, unit = workings.plane.pixels, f" ({result.unit})" if result.unit else ""
    title = f"{result.feature}{unit}, window {result.window}, stride {result.stride}"
    under = display(pixels, np.isfinite(pixels)) if workings.overlay else None
    return encode_png(draw_heat_map(result.values, pixels.shape, result.window, result.stride, title, under))


def _nifti(result: FeatureMap, workings: Workings) -> bytes:
    from nibabel.nifti1 import Nifti1Image

    voxels, geometry = _on_grid(result, workings)
    affine = np.eye(4)
    affine[:3, :3], affine[:3, 3] = geometry.steps[::-1].T, geometry.origin or 0
    image = Nifti1Image(voxels.T, _LPS_TO_RAS @ affine)  # type: ignore[no-untyped-call]
    image.header.set_xyzt_units("mm")  # type: ignore[no-untyped-call]
    if geometry.origin is None:
        image.set_sform(None, code=0)  # type: ignore[no-untyped-call]
    return gzip.compress(image.to_bytes(), 1, mtime=0)


def _nrrd(result: FeatureMap, workings: Workings) -> bytes:
    voxels, geometry = _on_grid(result, workings)
    vectors = [
        "({!r},{!r},{!r})".format(*row)
        for row in [*geometry.steps[::-1].tolist(), geometry.origin or (0, 0, 0)]
    ]
    fields = {
        "type": "float" if voxels.itemsize == 4 else "double",
        "dimension": 3,
        "sizes": " ".join(map(str, voxels.shape[::-1])),
        "endian": "little",
        "encoding": "gzip",
    }
    if geometry.origin is None:
        fields["spacings"] = " ".join(map(repr, geometry.spacing[::-1]))
    else:
        fields["space"] = "left-posterior-superior"
        fields |= {"space directions": " ".join(vectors[:3]), "space origin": vectors[3]}
    header = "NRRD0004\n" + "".join(f"{name}: {value}\n" for name, value in fields.items()) + "\n"
    little = np.ascontiguousarray(voxels, voxels.dtype.newbyteorder("<"))
    return header.encode() + gzip.compress(little.data.cast("B"), 1, mtime=0)


def _on_grid(result: FeatureMap, workings: Workings) -> tuple[Array, Geometry]:
    """A value for each voxel of the image inside the mask. A plane is a volume of one slice, in its place."""
    plane = workings.plane
    voxels = Windows(plane.pixels.shape, result.window, result.stride).on_grid(_narrowed(result.values))
    if plane.mask is not None:
        voxels[~plane.mask] = np.nan
    geometry = workings.geometry or Geometry((1, 1, 1))
    if geometry.origin and plane.place.z:
        left, back, up = geometry.points_at([plane.place.z, 0, 0]).tolist()
        geometry = replace(geometry, origin=(left, back, up))
    down, across = (plane.spacing or geometry.spacing)[-2:]
    geometry = replace(geometry, spacing=(result.image.slice_spacing or 1, down, across))
    return voxels.reshape(-1, *voxels.shape[-2:]), geometry


def _narrowed(values: Floats) -> Array:
    """Single precision is what every viewer opens, but it cannot hold every value."""
    return values if (np.abs(values) > np.finfo(np.float32).max).any() else values.astype(np.float32)


def check_format(format: str, dimensions: int) -> None:
    if format == "png" and dimensions == 3:
        raise InvalidOptionsError(
            "A PNG shows one plane. Choose a slice with decode.z, or the format nifti, nrrd, tiff or npy."
        )


def _renderer(
    write: Callable[[FeatureMap, Workings], bytes],
) -> Callable[[Job[MapOptions], Outcome[FeatureMap]], File]:
    def render(_: Job[MapOptions], outcome: Outcome[FeatureMap]) -> File:
        """With headers that say where the cells lie, which most files cannot."""
        result = outcome.reply
        headers = {
            "X-Map-Feature": result.feature,
            "X-Map-Window": str(result.window),
            "X-Map-Stride": str(result.stride),
            "X-Map-Rows": str(len(result.y)),
            "X-Map-Columns": str(len(result.x)),
        }
        return File(write(outcome.reply, outcome.workings), headers)

    return render


_WRITERS = {"npy": _npy, "tiff": _tiff, "png": _png, "nifti": _nifti, "nrrd": _nrrd}
RENDERERS = {format: _renderer(write) for format, write in _WRITERS.items()}
