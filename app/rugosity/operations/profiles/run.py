"""The series behind the Higuchi measures, with their sliding dimension."""

import math
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from rugosity.core.arrays import Floats
from rugosity.core.errors import InvalidMaskError, InvalidOptionsError, TooManyCellsError
from rugosity.core.limits import Limits
from rugosity.core.model import Notice, Reply
from rugosity.core.patch import Patch
from rugosity.core.undefined import Undefined
from rugosity.core.version import VERSION
from rugosity.measures._fractal.binary import Foreground, drawing, is_drawing
from rugosity.measures._fractal.contours import contour, signature
from rugosity.measures._fractal.higuchi import (
    Interval,
    Series,
    Window,
    dimension,
    higuchi_cost,
    mean_and_std,
    sliding_dimension,
)
from rugosity.measures._fractal.landscapes import landscapes
from rugosity.measures.higuchi_contour import HiguchiContour
from rugosity.measures.higuchi_landscape import HiguchiLandscape
from rugosity.operations.features import region_patch
from rugosity.operations.image_info import ImageInfo
from rugosity.operations.memory import decoded_bytes, pixel_bytes, smaller_image
from rugosity.operations.operation import File, Job, Operation, Outcome
from rugosity.operations.planes import Planes
from rugosity.options.inputs import InputOptions

Kind = Literal["landscape", "contour"]
Name = Literal["horizontal", "vertical", "signature"]
_Coordinate = Annotated[float, Field(ge=-1e12, le=1e12)]

_LANDSCAPE_WINDOW = 128  # The paper's.
_BYTES_PER_PIXEL = 3  # A drawing's black-and-white form, and its traced outline.
_REPLY_SECONDS_PER_POINT = 5e-7


class ProfileOptions(InputOptions):
    """Which series to take, and how to find their dimension."""

    kind: Kind | None = Field(
        None, description="By default `landscape` when there is an image, and otherwise `contour`."
    )
    kmax: Interval | None = Field(
        None, description="Longest interval k. By default 8 for landscapes and 4 for a contour."
    )
    window: Window | None = Field(
        None, description="Points in the sliding window. By default 128 for landscapes and 100 for a contour."
    )
    foreground: Foreground = "auto"
    points: tuple[tuple[_Coordinate, _Coordinate], ...] | None = Field(
        None,
        min_length=1,
        max_length=100_000,
        fail_fast=True,
        description="A closed contour as [x, y] pairs in order, in place of an image or mask.",
    )


class Profile(Reply):
    name: Name
    start: int = Field(description="The image's row or column of the first value; 0 for a signature.")
    values: list[float] = Field(description="Mean pixel values, or distances in the contour's unit.")
    dimension: float | None = Field(description="Higuchi's dimension of the whole series.")
    sliding: list[float | None] = Field(description="Item i is the dimension of the window from value i on.")
    window_mean: float | None
    window_std: float | None
    undefined: dict[str, Notice] = Field(description="By field, the reason for its nulls or its being empty.")


class ProfileResult(Reply):
    kind: Kind
    image: ImageInfo | None = Field(description="Of the mask when it came alone. Null for points.")
    profiles: list[Profile]
    contour: list[tuple[float, float]] | None = Field(description="The [x, y] of each value of a signature.")
    options: dict[str, Any] = Field(description="Fully resolved. Post it back for the same numbers.")
    warnings: list[Notice] = Field(default_factory=list, description="What was assumed about the input.")
    version: str


def profiles(job: Job[ProfileOptions]) -> Outcome[ProfileResult]:
    """From an image with or without a mask, from a mask alone, or from `options.points` alone."""
    image, mask, options, limits = job.parts.get("image"), job.mask, job.options, job.limits
    source = mask if image is None else image
    kind = options.kind or ("contour" if image is None else "landscape")
    if (source is None) == (options.points is None):
        raise InvalidOptionsError("Send an image, a mask or both, or else a list of contour `points` alone.")
    if kind == "landscape" and image is None:
        raise InvalidOptionsError("Landscapes need an image. For a mask or points, use kind=contour.")
    if kind == "landscape":
        kmax, window = options.kmax or HiguchiLandscape().kmax, options.window or _LANDSCAPE_WINDOW
    else:
        kmax, window = options.kmax or HiguchiContour().kmax, options.window or HiguchiContour().window
    fit = _Fit(kmax, window, limits)

    info, foreground, warnings = None, options.foreground, []
    if source is None:
        points = np.array(options.points, np.float64)
        points = points[:-1] if len(points) > 1 and (points[0] == points[-1]).all() else points
    else:
        planes = Planes(source, mask, options, limits)
        image_bytes = (
            (pixel_bytes(planes.image) + _BYTES_PER_PIXEL) * planes.image.width * planes.image.height
        )
        needed = decoded_bytes(planes.image, mask is not None) + image_bytes
        limits.require_memory(needed, lambda: smaller_image(planes.image, needed, limits.job_memory_bytes))
        plane = planes.only_plane()
        patch, info = region_patch(plane.pixels, plane.mask, outlined=plane.outlined), planes.info()
        if not patch.count:
            raise InvalidMaskError("No pixel is inside the mask. Mark the region with non-zero values.")
        if kind == "contour" and not patch.masked and is_drawing(patch):
            foreground = "dark" if drawing(patch, foreground).dark else "bright"
        points = _outline(patch, foreground) if kind == "contour" else np.empty((0, 2))
        warnings = [*planes.warnings, *(Notice(code=c, detail=d) for c, d in dict(patch.warnings).items())]
    result = ProfileResult(
        kind=kind,
        image=info,
        profiles=fit.landscapes(patch) if kind == "landscape" else fit.signature(points),
        contour=points.tolist() or None,
        options=options.model_dump(mode="json")
        | {"kind": kind, "kmax": kmax, "window": window, "foreground": foreground},
        warnings=warnings,
        version=VERSION,
    )
    return Outcome(result)


def _outline(patch: Patch, foreground: Foreground) -> Floats:
    try:
        return contour(patch, foreground) + patch.origin[::-1]
    except Undefined as reason:
        raise InvalidMaskError(reason.detail) from None


class _Fit:
    def __init__(self, kmax: int, window: int, limits: Limits) -> None:
        self._kmax, self._window, self._limits = kmax, window, limits

    def landscapes(self, patch: Patch) -> list[Profile]:
        both = landscapes(patch)
        self._admit(sum(landscape.series.values.size for landscape in both))
        names: tuple[Name, Name] = "horizontal", "vertical"
        return [
            self._profile(name, series, origin + start, patch.offset + (series.values + level) / patch.gain)
            for name, origin, (series, start, level) in zip(names, patch.origin, both, strict=True)
        ]

    def signature(self, points: Floats) -> list[Profile]:
        self._admit(len(points))
        series = signature(points)
        return [self._profile("signature", series, 0, series.values)]

    def _admit(self, points: int) -> None:
        if points > self._limits.max_map_cells:
            raise TooManyCellsError(
                f"The series have {points:,} points, and the limit is {self._limits.max_map_cells:,} "
                "(RUGOSITY_MAX_MAP_CELLS). Use a smaller region, or score it with the Higuchi measures."
            )
        seconds = higuchi_cost(points, self._kmax, self._window) + points * _REPLY_SECONDS_PER_POINT
        self._limits.admit(seconds, lambda: "Use a smaller kmax or a shorter series.")

    def _profile(self, name: Name, series: Series, start: int, values: Floats) -> Profile:
        sliding = sliding_dimension(series, self._kmax, self._window)
        mean, std = mean_and_std(sliding)
        numbers = {"dimension": dimension(series, self._kmax), "window_mean": mean, "window_std": std}
        undefined = {
            field: Notice(code=value.code, detail=value.detail)
            for field, value in (numbers | {"sliding": sliding}).items()
            if isinstance(value, Undefined)
        }
        windows = (
            [] if isinstance(sliding, Undefined) else [None if math.isnan(d) else d for d in sliding.tolist()]
        )
        if None in windows:
            detail = "Some windows are flat or exactly periodic. The mean and SD are of the others."
            undefined["sliding"] = Notice(code="degenerate", detail=detail)
        return Profile.model_validate(
            {
                "name": name,
                "start": start,
                "values": values.tolist(),
                "sliding": windows,
                "undefined": undefined,
            }
            | {field: None if field in undefined else value for field, value in numbers.items()}
        )


def _png(_: Job[ProfileOptions], outcome: Outcome[ProfileResult]) -> File:
    from rugosity.operations.profiles.plot import plot_profiles

    return File(plot_profiles(outcome.reply))


PROFILES = Operation(
    "/v1/profiles",
    ProfileOptions,
    ProfileResult,
    profiles,
    formats=("json", "png"),
    renderers={"png": _png},
    optional=True,
)
