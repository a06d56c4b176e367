"""`rugosity learn`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from rugosity.cli import flags
from rugosity.cli.backends import backend
from rugosity.cli.files import gather, require_free, write_file
from rugosity.cli.terminal import say, show_table, wants_json
from rugosity.library.folders import location
from rugosity.library.inputs import parsed_for
from rugosity.operations.defects.learning import LEARN, LearningOptions
from rugosity.options.inputs import Decode


@flags.flags_from(LearningOptions, Decode, without=("decode", "defective_count"))
def command(
    paths: flags.Paths,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model's file, such as model.json.")],
    defective: Annotated[
        list[Path] | None,
        typer.Option(help="A defective image or a folder of them, to choose the method on. May be repeated."),
    ] = None,
    masks: flags.Masks = None,
    options: flags.Document = None,
    as_json: flags.AsJson = False,
    overwrite: flags.Overwrite = False,
    server: flags.Server = None,
    workers: flags.Workers = None,
    **fields: Any,
) -> None:
    """Learn what defect-free images look like, and save a model with a threshold for `defects --model`."""
    require_free(output, overwrite)
    suffix = parsed_for(LEARN, options, fields).mask_suffix
    good = dict(zip(*gather(paths, masks, suffix), strict=True))
    bad = dict(zip(*gather(defective, masks, suffix), strict=True)) if defective else {}
    # The folder of defective images may lie inside the other.
    taken = {location(Path(name)) for name in bad}
    images = {name: pair for name, pair in good.items() if location(Path(name)) not in taken} | bad
    request = parsed_for(LEARN, options, fields | {"defective_count": len(bad) or None})
    with backend(server, workers, len(images)) as calls:
        model = calls.run_all(LEARN, list(images), list(images.values()), request)
    write_file(output, model.content)
    if wants_json(as_json):
        typer.echo(model.model_dump_json(exclude={"arrays"}))
    else:
        show_table(
            [
                "method",
                "threshold",
                "AUROC",
                f"misses of {len(bad)}",
                f"false alarms of {model.reference_count}",
            ],
            (
                (method, trial.threshold, trial.auroc, trial.misses, trial.false_alarms)
                for method, trial in model.comparison.items()
            ),
        )
    for warning in model.warnings:
        say(f"Warning: {warning.detail}")
    for name, score in zip(images, model.comparison[model.method].scores, strict=True):
        if score is None:
            say(f"  Too little inspected: {name}")
    say(f"Wrote {output}, with the method {model.method}.")
