"""The `rugosity` program. Only the chosen command is imported, so that help appears at once."""

import gc
import importlib
import io
import os
import sys
from typing import Annotated

import typer

from rugosity.cli.terminal import say
from rugosity.core.errors import RugosityError
from rugosity.core.version import VERSION

_INTERRUPTED = 130
_COMMANDS = {
    "serve": "Start the HTTP service and the workbench.",
    "score": "Score files and folders into one table.",
    "measures": "List the measures, or describe one.",
    "defects": "Find defective segments.",
    "calibrate": "Set a defect threshold from defect-free images.",
    "learn": "Learn a defect model from defect-free images, for defects --model.",
    "map": "Map one feature over a sliding window.",
    "evaluate": "Cross-validate a classifier on a table, or on a folder per class.",
    "train": "Train a classifier and save it, for score --model.",
    "compile": "Compile every kernel into the cache now, not on first use.",
}


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(VERSION)
        raise typer.Exit


def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Exact, fast measures of image complexity and texture."""


def main() -> None:
    # The pool shares out the cores, and these libraries' own threads do not survive a fork.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe would get the system's code page, which lacks most letters. A terminal keeps its own.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    app = typer.Typer(
        callback=_program,
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    gc.disable()  # What imports make lives until the end, and looking through it takes a tenth of their time.
    for name, summary in _COMMANDS.items():
        chosen = name in sys.argv[1:2]
        command = importlib.import_module(f"rugosity.cli.commands.{name}").command if chosen else lambda: None
        app.command(name, short_help=summary)(command)
    gc.freeze()
    gc.enable()
    try:
        app(prog_name="rugosity")
    except (RugosityError, OSError) as error:
        say(f"Error: {error}")
        sys.exit(2)
    except SystemExit as stop:
        if stop.code == _INTERRUPTED:  # A normal exit would wait for the kernels that threads are running.
            os._exit(_INTERRUPTED)
        raise
