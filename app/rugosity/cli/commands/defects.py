"""`rugosity defects`."""

import json
import os
from pathlib import Path
from typing import Annotated, Any

import typer

from rugosity.cli import flags
from rugosity.cli.backends import backend
from rugosity.cli.files import gather, require_free, write_file
from rugosity.cli.terminal import finish, say, show_table, wants_json, with_progress
from rugosity.core.errors import InputError, RugosityError
from rugosity.library.folders import location
from rugosity.library.inputs import model_source, parsed_for
from rugosity.operations.defects.downloads import table_header, table_rows
from rugosity.operations.defects.options import DefectRequest
from rugosity.operations.defects.results import DefectResult
from rugosity.operations.defects.run import DEFECTS
from rugosity.operations.operation import REPLY
from rugosity.options.inputs import Decode

_ENDINGS = {"png": "defects.png", "mask": "flaws.png", "tiff": "scores.tif"}


@flags.flags_from(DefectRequest, Decode)
def command(
    paths: flags.Paths,
    masks: flags.Masks = None,
    model: flags.ModelFile = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A CSV file with a row for each flaw of each image.")
    ] = None,
    flaw_masks: Annotated[
        Path | None, typer.Option(help="A folder for a PNG mask of each image's flaws.")
    ] = None,
    score_maps: Annotated[
        Path | None, typer.Option(help="A folder for a float TIFF of each image's scores.")
    ] = None,
    annotate: Annotated[
        Path | None, typer.Option(help="A folder for an annotated PNG of each image.")
    ] = None,
    options: flags.Document = None,
    as_json: flags.AsJson = False,
    overwrite: flags.Overwrite = False,
    server: flags.Server = None,
    workers: flags.Workers = None,
    **fields: Any,
) -> None:
    """List each image's flaws, rank its segments, and flag the defective ones.

    An image of which too little could be inspected has no verdict, and counts as failed.
    """
    source = model_source(model)
    request = parsed_for(DEFECTS, options, fields, source)
    names, pairs = gather(paths, masks, request.mask_suffix)
    folders = {"png": annotate, "mask": flaw_masks, "tiff": score_maps}
    files = {format: _paths(names, folder, format, overwrite) for format, folder in folders.items() if folder}
    if output:
        if output.suffix.lower() != ".csv":
            raise InputError("The table of flaws is a CSV file. Give --output a name that ends in .csv.")
        require_free(output, overwrite)
    results: dict[int, DefectResult | RugosityError] = {}
    with backend(server, workers, len(pairs)) as calls:
        batch = calls.run_each(DEFECTS, pairs, request, (REPLY, *files), source)
        for index, outcome in with_progress(batch, len(pairs)):
            if isinstance(outcome, RugosityError):
                results[index] = outcome
                continue
            results[index] = outcome[REPLY]
            for format, places in files.items():
                write_file(places[index], outcome[format].body)
    named = [(name, results[index]) for index, name in enumerate(names)]
    if output:
        write_file(output, table_header() + b"".join(table_rows(*each) for each in named))
        say(f"Wrote {output}.")
    _show({name: result for name, result in named if isinstance(result, DefectResult)}, wants_json(as_json))
    reasons = (
        (name, result.detail if isinstance(result, RugosityError) else result.why_no_verdict)
        for name, result in named
    )
    finish([(name, reason) for name, reason in reasons if reason], len(names))


def _paths(names: list[str], folder: Path, format: str, overwrite: bool) -> list[Path]:
    """Subfolders and extensions are kept, so that no two images share a file."""
    files = [location(Path(name)) for name in names]
    root = os.path.commonpath([file.parent for file in files])
    paths = [folder / f"{file.relative_to(root)}.{_ENDINGS[format]}" for file in files]
    for path in paths:
        require_free(path, overwrite)
    return paths


def _show(results: dict[str, DefectResult], as_json: bool) -> None:
    if as_json:
        for name, result in results.items():
            typer.echo(json.dumps({"file": name, **result.model_dump(mode="json")}))
        return
    rows = []
    for name, result in results.items():
        top = next((segment for segment in result.segments if segment.rank == 1), None)
        flagged = ", ".join(map(str, result.indices)) or (
            "none" if result.defect_found is False else "no verdict"
        )
        share = f"{result.inspected_share or 0:.0%}"
        rows.append((name, flagged, len(result.flaws), share, top and top.index, top and top.score))
    show_table(["image", "defective", "flaws", "inspected", "most suspect", "its score"], rows)
    for name, result in results.items():
        for warning in result.warnings:
            if warning.detail != result.why_no_verdict:  # That one is listed with the failures.
                say(f"Warning: {name}: {warning.detail}")
