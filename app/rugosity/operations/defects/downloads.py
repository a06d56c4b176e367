"""A search for defects as files: the annotated picture, the flaw mask, the score map and a table."""

import io
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from rugosity.core.arrays import Array, Mask
from rugosity.core.errors import RugosityError
from rugosity.operations.defects.flaws import Findings
from rugosity.operations.defects.results import DefectResult
from rugosity.operations.operation import File, Job, Outcome
from rugosity.operations.plane import Plane
from rugosity.operations.score.table import csv_header, csv_row

_SIZES = ("score", "area", "length", "area_mm2", "length_mm")
COLUMNS = (
    *("file", "defect_found", "inspected_share", "highest_score", "threshold", "flaw_count"),
    *("flaw", "x", "y", "width", "height", *_SIZES, "drift", "warnings", "error"),
)


class Workings(NamedTuple):
    plane: Plane
    findings: Findings | None
    """None for a measure, which has no map."""
    inspected: Mask


def table_header() -> bytes:
    return csv_header(COLUMNS)


def table_rows(name: str, result: DefectResult | RugosityError) -> bytes:
    """A row for each flaw. An image without any has one row."""
    return b"".join(csv_row(map(row.get, COLUMNS)) for row in _rows(name, result))


def _rows(name: str, result: DefectResult | RugosityError) -> Iterator[dict[str, Any]]:
    if isinstance(result, RugosityError):
        yield {"file": name, "error": f"{result.code}: {result.detail}"}
        return
    image = {
        **result.model_dump(include={"defect_found", "inspected_share", "threshold"}),
        "file": name,
        "highest_score": result.highest_score,
        "flaw_count": len(result.flaws),
        "drift": " ".join(result.drift),
        "warnings": " ".join(warning.code for warning in result.warnings),
    }
    if not result.flaws:
        yield image
    for index, flaw in enumerate(result.flaws):
        yield image | flaw.box.model_dump() | flaw.model_dump(include=set(_SIZES)) | {"flaw": index}


def _picture(result: DefectResult, workings: Workings) -> bytes:
    from rugosity.operations.defects.annotation import annotated

    plane, findings, inspected = workings
    return annotated(plane, result, findings.heat if findings else None, inspected)


def _mask(result: DefectResult, workings: Workings) -> bytes:
    """255 in each listed flaw. A measure knows only its flagged segments."""
    from rugosity.drawing.pictures import encode_png

    mask = np.zeros(workings.inspected.shape, np.uint8)
    if workings.findings:
        for flaw, pixels in workings.findings.outlines:
            mask[flaw.box.slices][pixels] = 255
    else:
        for index in result.indices:
            mask[result.segments[index].box.slices] = 255
    return encode_png(mask)


def _score_map(result: DefectResult, workings: Workings) -> Array:
    """Of the image's size. NaN where nothing was inspected or flagged."""
    scores = np.full(workings.inspected.shape, np.nan, np.float32)
    if workings.findings:
        heat = workings.findings.heat
        for top, bottom, row in zip(heat.down, heat.down[1:], heat.cells, strict=False):
            scores[top:bottom, heat.across[0] : heat.across[-1]] = row.repeat(np.diff(heat.across))
    else:
        for segment in result.segments:
            scores[segment.box.slices] = np.nan if segment.score is None else segment.score
    scores[~(workings.inspected | (scores > result.threshold))] = np.nan
    return scores


def _npy(result: DefectResult, workings: Workings) -> bytes:
    np.save(file := io.BytesIO(), _score_map(result, workings))
    return file.getvalue()


def _tiff(result: DefectResult, workings: Workings) -> bytes:
    import tifffile

    tifffile.imwrite(file := io.BytesIO(), _score_map(result, workings), photometric="minisblack")
    return file.getvalue()


def _renderer(render: Callable[[DefectResult, Workings], bytes]) -> Callable[[Job[Any], Outcome[Any]], File]:
    return lambda _, outcome: File(render(outcome.reply, outcome.workings))


# Of two formats with one media type, an Accept header gets the later.
RENDERERS = {
    "mask": _renderer(_mask),
    "png": _renderer(_picture),
    "npy": _renderer(_npy),
    "tiff": _renderer(_tiff),
    "csv": lambda job, outcome: File(table_header() + table_rows(job.name, outcome.reply)),
}
