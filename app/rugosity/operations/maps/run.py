"""One feature over a sliding window."""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from pydantic_core import from_json

from rugosity.core.arrays import Floats
from rugosity.core.errors import InvalidOptionsError, TooManyCellsError
from rugosity.core.limits import Limits
from rugosity.core.machine import available_cpus
from rugosity.core.version import VERSION
from rugosity.numerics.forks import FORK_BYTES, processes_for
from rugosity.operations.maps.cells import Cells
from rugosity.operations.maps.files import RENDERERS, Workings, check_format
from rugosity.operations.maps.options import FeatureMap, MapOptions
from rugosity.operations.maps.windows import Windows
from rugosity.operations.memory import pixel_bytes, smaller_image
from rugosity.operations.operation import Job, Operation, Outcome
from rugosity.operations.plane import Plane
from rugosity.operations.planes import Planes
from rugosity.regions.chain import Chain, preprocess_footprint
from rugosity.regions.excerpt import Excerpt

# For each pixel.
_SLIDING_BYTES, _FILE_BYTES = 12, {"png": 12, "nifti": 24, "nrrd": 24}
_BYTES_PER_CELL, _JSON_BYTES_PER_CELL = 32, 120


def feature_map(job: Job[MapOptions]) -> Outcome[FeatureMap]:
    options, limits, format = job.options, job.limits, job.formats[0]
    planes = Planes(job.image, job.mask, options, limits, dimensions=options.dimensions)
    windows = Windows(planes.shape, options.window, options.chosen_stride)
    planes.check_size()
    check_format(format, len(planes.shape))
    _check_count(windows, limits.max_map_cells if format == "json" else None)
    _require_memory(planes, options, windows, format, limits)
    plane = planes.only_plane()
    cells, values = _compute(plane, options, windows, limits)
    selection, output, (*deep, tops, lefts) = options.measure, options.chosen_output, windows.starts
    resolved = options.model_copy(update={"output": output, "stride": windows.stride})
    result = FeatureMap(
        image=planes.info(),
        feature=selection.key(output, selection.scales[0], volume=bool(deep)),
        unit=selection.params.outputs()[output].unit,
        window=windows.side,
        stride=windows.stride,
        x=list(lefts),
        y=list(tops),
        z=list(deep[0]) if deep else None,
        values=values,
        sliding_note=cells.sliding_note,
        options=from_json(resolved.model_dump_json()),
        warnings=[*cells.warnings, *planes.warnings],
        version=VERSION,
    )
    return Outcome(result, Workings(plane, planes.image.geometry, options.overlay))


def _compute(plane: Plane, options: MapOptions, windows: Windows, limits: Limits) -> tuple[Cells, Floats]:
    """In a volume, only around the mask, which is often a thousandth of it."""
    part, place, box = windows, None, tuple(slice(0, side) for side in windows.shape)
    if len(box) == 3 and plane.mask is not None and plane.mask.any() and not options.measure.params.reach:
        part, place, box = windows.around(plane.mask)
    chain = Chain(options.steps, box, windows.shape, plane.spacing)
    if (chain.shape, chain.spacing) != (part.shape, plane.spacing) or any(
        step.kind == "rotate" for step in options.steps
    ):
        raise InvalidOptionsError("A map lies on the image's grid. Leave out the steps that change the grid.")
    inside = None if plane.mask is None else plane.mask[box]
    share = 1 if inside is None else np.count_nonzero(inside) / inside.size
    _admit(options, part, share, chain.footprint().seconds, limits)
    colors = plane.colors if options.measure.params.uses_color or not options.steps else ()
    excerpt = Excerpt.around([plane.pixels, *colors], plane.valid, box, inside, chain.margin)
    chain.run(excerpt)
    pixels, *made = excerpt.region
    is_luma = plane.is_luma and not options.steps
    cells = Cells(options, part)
    found = cells.compute(
        replace(plane, pixels=pixels, colors=tuple(made), mask=excerpt.inside, is_luma=is_luma)
    )
    if place is None:
        return cells, found
    values = np.full(windows.cells, np.nan)
    values[place] = found
    return cells, values


def _check_count(windows: Windows, most: int | None) -> None:
    if not windows.count:
        window, image = (
            "×".join(map(str, sides)) for sides in ([windows.side] * len(windows.shape), windows.shape[::-1])
        )
        raise InvalidOptionsError(
            f"A window of {window} pixels does not fit in the {image} image. "
            f"Use a window of at most {min(windows.shape)}."
        )
    if most is not None and windows.count > most:
        raise TooManyCellsError(
            f"That is {windows.count:,} cells, and the limit for JSON is {most:,} (RUGOSITY_MAX_MAP_CELLS). "
            f"Use a stride of {_stride_that_fits(windows, lambda wider: wider.count <= most)} or more, "
            "or the format npy, tiff, png, nifti or nrrd."
        )


def _require_memory(
    planes: Planes, options: MapOptions, windows: Windows, format: str, limits: Limits
) -> None:
    area, measure, axes = math.prod(planes.shape), options.measure.params, len(planes.shape)
    cells = Cells(options, windows)
    patch = area if cells.slides else available_cpus() * windows.side**axes
    layers = 4 if measure.uses_color else 1
    held = planes.held_bytes + (measure.volume_memory if axes == 3 else measure.memory)(patch, patch)
    held += (pixel_bytes(planes.image) * layers + _SLIDING_BYTES) * patch + _FILE_BYTES.get(format, 0) * area
    held += 0 if cells.slides else FORK_BYTES * (processes_for(cells.cost(1)) - 1)
    if options.steps:
        made = preprocess_footprint(options.steps, planes.shape, planes.spacing, planes.shape)
        held += layers * (made.bytes + 8 * patch)
    per_cell = _JSON_BYTES_PER_CELL if format == "json" else _BYTES_PER_CELL

    def remedy() -> str:
        allowed = limits.job_memory_bytes
        stride = _stride_that_fits(windows, lambda wider: held + per_cell * wider.count <= allowed)
        return f"Use a stride of {stride} or more." if stride else smaller_image(planes.image, held, allowed)

    limits.require_memory(held + per_cell * windows.count, remedy)


def _admit(options: MapOptions, windows: Windows, inside_share: float, before: float, limits: Limits) -> None:
    def seconds(windows: Windows) -> float:
        return before + Cells(options, windows).cost(inside_share)

    def remedy() -> str:
        stride = _stride_that_fits(windows, lambda wider: seconds(wider) <= limits.deadline_seconds)
        return f"Use a stride of {stride} or more." if stride else "Use a smaller window or image."

    limits.admit(seconds(windows), remedy)


def _stride_that_fits(windows: Windows, fits: Callable[[Windows], bool]) -> int | None:
    strides = range(windows.stride, max(windows.shape) + 1)
    index = bisect_left(strides, True, key=lambda stride: fits(replace(windows, stride=stride)))
    return strides[index] if index < len(strides) else None


MAPS = Operation(
    "/v1/maps", MapOptions, FeatureMap, feature_map, formats=("json", *RENDERERS), renderers=RENDERERS
)
