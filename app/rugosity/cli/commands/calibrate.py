"""`rugosity calibrate`."""

from typing import Any

import typer

from rugosity.cli import flags
from rugosity.cli.backends import backend
from rugosity.cli.files import gather
from rugosity.cli.terminal import say, wants_json
from rugosity.library.inputs import model_source, parsed_for
from rugosity.operations.defects.calibration import CALIBRATE, CalibrationOptions
from rugosity.options.inputs import Decode


@flags.flags_from(CalibrationOptions, Decode, without=("decode", "threshold"))
def command(
    paths: flags.Paths,
    masks: flags.Masks = None,
    model: flags.ModelFile = None,
    options: flags.Document = None,
    as_json: flags.AsJson = False,
    server: flags.Server = None,
    workers: flags.Workers = None,
    **fields: Any,
) -> None:
    """Find the threshold that flags at most a given share of defect-free images like these."""
    source = model_source(model)
    request = parsed_for(CALIBRATE, options, fields, source)
    names, pairs = gather(paths, masks, request.mask_suffix)
    with backend(server, workers, len(pairs)) as calls:
        result = calls.run_all(CALIBRATE, names, pairs, request, source)
    if wants_json(as_json):
        typer.echo(result.model_dump_json())
    else:
        typer.echo(
            f"Use --threshold {result.threshold!r}\nOn images like these {result.image_count}, "
            f"expect {result.expected_false_alarm_rate:.1%} false alarms."
        )
    for warning in result.warnings:
        say(f"Warning: {warning.detail}")
    for name, score in zip(names, result.scores, strict=True):
        if score is None:
            say(f"  Left out: {name}")
