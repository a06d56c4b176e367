"""Rows laid back on their image: as GeoJSON that QuPath imports, or as a heat map over a thumbnail."""

import json
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from rugosity.core.errors import InvalidOptionsError, unknown_name
from rugosity.core.limits import Limits
from rugosity.drawing.heat_map import draw_heat_map
from rugosity.drawing.pictures import display, encode_png
from rugosity.io.channels import luma
from rugosity.io.masks.marking import Drawing
from rugosity.io.polygons import Outline
from rugosity.io.pyramid import reduced_by
from rugosity.io.source import Source
from rugosity.operations.score.options import ScoreOptions
from rugosity.operations.score.results import RegionResult, ScoreResult
from rugosity.operations.slides.slide import Slide
from rugosity.regions.shapes import PolygonRegion, named

_THUMBNAIL_SIDE = 2048


class Viewer:
    """For the results of these options on this image and mask."""

    def __init__(self, image: Source, mask: Source | None, options: ScoreOptions, limits: Limits) -> None:
        self._planes = options.open(image, mask, limits)
        if self._planes.makeup.depth:
            raise InvalidOptionsError("GeoJSON and heat maps show planes. Score with dimensions=2.")
        regions = named(options.regions)
        self._polygons = {
            name: [Outline.of([each.points])] for name, each in regions if isinstance(each, PolygonRegion)
        }
        self._prefixes = [f"{each.id}_" if each.id else "" for _, each in regions if each.kind == "labels"]
        self._grids = tuple(f"{name}_" for name, each in regions if each.kind == "grid")
        self._drawn: tuple[int, dict[str, list[Outline]]] = -1, {}

    def geojson(self, results: Iterable[ScoreResult]) -> Iterator[bytes]:
        """A feature collection, a line at a time."""
        yield b'{"type": "FeatureCollection", "features": ['
        for index, row in enumerate(row for result in results for row in result.regions):
            yield (b",\n" if index else b"\n") + json.dumps(self._feature(row)).encode()
        yield b"\n]}\n"

    def heat_map(self, results: Iterable[ScoreResult], feature: str) -> bytes:
        """A PNG of the first plane's rows."""
        factor = max(1, max(self._planes.shape) / _THUMBNAIL_SIDE)
        small = reduced_by(self._planes.image, factor, factor)
        plane = Slide(self._planes, small, None).plane(self._planes.groups[0], small.entire)
        values, title = np.full(small.size, np.nan), feature
        for row in (row for result in results for row in result.regions if row.frame == plane.index):
            numbers = _numbers(row)
            if row.prediction:
                classes = list(row.prediction.probabilities)
                numbers["prediction"] = classes.index(row.prediction.label)
                if feature == "prediction":
                    title = "prediction: " + ", ".join(
                        f"{index} is {name}" for index, name in enumerate(classes)
                    )
            if feature not in numbers and any(value is not None for value in row.features.values()):
                raise InvalidOptionsError(unknown_name("feature", feature, numbers))
            if (value := numbers.get(feature)) is not None:
                window = small.window(row.box.slices)
                shapes = [
                    Outline(each.edges / np.tile(small.factors[::-1], 2)).inside(window)
                    for each in self._outlines(row)
                ]
                # What is smaller than a pixel still colors one.
                values[window][np.any(shapes, axis=0) if np.any(shapes) else ...] = value
        # In gray, or a stain's own color would pass for a value.
        under = display(luma(np.dstack(plane.colors)) if plane.colors else plane.pixels, plane.valid)
        return encode_png(draw_heat_map(values, values.shape, 1, 1, title, under))

    @cached_property
    def _drawing(self) -> Drawing | None:
        marking = self._planes.open_marking(reduced=True) if self._prefixes else None
        return marking if isinstance(marking, Drawing) else None

    def _outlines(self, row: RegionResult) -> list[Outline]:
        """None for a row that is shown as its box."""
        if self._drawing and self._drawn[0] != row.frame:
            found = self._drawing.segments(row.frame).outlines()
            self._drawn = (
                row.frame,
                {prefix + name: found[name] for prefix in self._prefixes for name in found},
            )
        return self._polygons.get(row.id) or self._drawn[1].get(row.id, [])

    def _feature(self, row: RegionResult) -> dict[str, Any]:
        box, outlines = row.box, self._outlines(row)
        left, top, right, bottom = box.x, box.y, box.x + box.width, box.y + box.height
        corners: list[list[float]] = [[left, top], [right, top], [right, bottom], [left, bottom], [left, top]]
        polygons = [outline.rings() for outline in outlines] or [[corners]]
        geometry: dict[str, Any] = {"type": "Polygon", "coordinates": polygons[0]}
        if polygons[1:]:
            geometry = {"type": "MultiPolygon", "coordinates": polygons}
        if row.z or row.t:
            geometry["plane"] = {"c": -1, "z": row.z or 0, "t": row.t or 0}
        suffix = f" ({row.channel})" if row.channel else ""
        properties: dict[str, Any] = {
            "objectType": "tile" if not outlines and row.id.startswith(self._grids) else "annotation",
            "name": row.id + suffix,
            "measurements": {key: value for key, value in _numbers(row).items() if value is not None},
        }
        if name := row.prediction.label if row.prediction else row.segment:
            properties["classification"] = {"name": name}
        return {"type": "Feature", "geometry": geometry, "properties": properties}


def _numbers(row: RegionResult) -> dict[str, float | None]:
    chances = row.prediction.probabilities if row.prediction else {}
    return {
        "pixel_count": row.pixel_count,
        **row.features,
        **{f"probability_{name}": chances[name] for name in chances},
    }
