"""`rugosity score`."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer

from rugosity.cli import flags
from rugosity.cli.backends import backend
from rugosity.cli.feature_table import show_features
from rugosity.cli.files import gather, require_free
from rugosity.cli.parquet import parquet_from_rows
from rugosity.cli.score_run import Run, steps_per_file
from rugosity.cli.terminal import finish, say
from rugosity.core.errors import InputError
from rugosity.library.inputs import listed, model_source, parsed_for
from rugosity.library.studies import Segmentation
from rugosity.operations.score.batch import table_for
from rugosity.operations.score.results import BatchItem
from rugosity.operations.score.run import SCORE
from rugosity.options.inputs import Decode, PairedOptions


@flags.flags_from(PairedOptions, Decode)
def command(
    paths: flags.Paths,
    measures: flags.Measures = None,
    masks: flags.Masks = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A .csv, .jsonl, .parquet, .geojson or .png file to write."),
    ] = None,
    region: Annotated[
        list[str] | None, typer.Option(help="kind[:field=value]..., such as labels or grid:rows=2:columns=2.")
    ] = None,
    preprocess: Annotated[
        list[str] | None, typer.Option(help="kind[:field=value]..., such as resize:width=128:height=128.")
    ] = None,
    defects: Annotated[bool, typer.Option("--defects", help="Also look for defective segments.")] = False,
    model: flags.ModelFile = None,
    options: flags.Document = None,
    dimensions: Annotated[
        int | None, typer.Option(help="2 for a row per plane, 3 per volume. By default the format decides.")
    ] = None,
    heat_map: Annotated[
        str | None,
        typer.Option(
            metavar="FEATURE", help="Draw this column, or prediction, over the image in a .png output."
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON Lines.")] = False,
    overwrite: flags.Overwrite = False,
    server: flags.Server = None,
    cluster: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS", help="Run on a Dask cluster, whose workers see the files at these paths."
        ),
    ] = None,
    workers: flags.Workers = None,
    **fields: Any,
) -> None:
    """Score images into one table, with a row per image, frame and region.

    Without --output it prints a table on a terminal, and CSV elsewhere. With it, the same command run again
    continues an interrupted run, retries the files that failed, and adds those that are new or changed.
    """
    fields |= {
        "regions": region,
        "preprocess": preprocess,
        "defects": defects or None,
        "dimensions": dimensions,
    }
    source = model_source(model)
    fields["measures"] = listed(measures)
    request = parsed_for(SCORE, options, fields, source)
    names, pairs = gather(paths, masks, request.mask_suffix, request.dimensions)
    if masks and masks.is_dir() and any(isinstance(mask, Segmentation) for _, mask in pairs) and not source:
        # The union of a study's structures, such as a tumor and the body around it, means nothing.
        study = {"regions": ["labels"], "dimensions": 3}
        fields |= {name: value for name, value in study.items() if name not in request.model_fields_set}
        request = parsed_for(SCORE, options, fields)
    viewed = bool(heat_map or (output and output.suffix.lower() in (".geojson", ".png")))
    shown = not output and not as_json and sys.stdout.isatty()
    as_lines = as_json or viewed or shown or (output and output.suffix.lower() == ".jsonl")
    format, steps = "jsonl" if as_lines else "csv", steps_per_file(pairs, request)
    pipes = {str(path) for path in (*paths, masks) if path and path.is_fifo()}  # A search finds none.
    with ExitStack() as conversion, backend(server, workers, len(pairs) * steps, cluster) as calls:
        run, table = Run(calls, names, pairs, request, source, format, steps, pipes), output
        if viewed:
            from rugosity.cli.viewer_files import viewer_file_from_rows

            table = conversion.enter_context(
                viewer_file_from_rows(output or Path(), pairs, request, heat_map)
            )
            require_free(output or Path(), overwrite)
        elif output and output.suffix.lower() == ".parquet" and not as_json:
            require_free(output, overwrite)
            table = conversion.enter_context(parquet_from_rows(output, table_for(request, run.makeups)))
        elif output and output.suffix.lower() != f".{format}":
            raise InputError("The output's name must end in .csv or .parquet, or in .jsonl for JSON Lines.")
        if table:
            run.write(table, masks, overwrite)
        elif shown:
            show_features([BatchItem.model_validate_json(line) for line in run.in_order()])
        else:
            sys.stdout.buffer.write(run.header)
            sys.stdout.buffer.writelines(run.in_order())
    if output:
        say(f"Wrote {output}.")
    for warning in run.warnings:
        say(f"Warning: {warning}")
    finish(run.failures, len(names))
