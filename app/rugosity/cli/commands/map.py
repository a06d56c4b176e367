"""`rugosity map`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from rugosity.cli import flags
from rugosity.cli.backends import backend
from rugosity.cli.files import require_free, write_file
from rugosity.cli.terminal import say
from rugosity.core.errors import InputError
from rugosity.library.inputs import parsed_for
from rugosity.operations.maps.options import MapOptions
from rugosity.operations.maps.run import MAPS
from rugosity.options.inputs import Decode

_FORMATS = {".json": "json", ".npy": "npy", ".tif": "tiff", ".tiff": "tiff", ".png": "png"}
_FORMATS |= {".nii.gz": "nifti", ".nrrd": "nrrd"}


@flags.flags_from(MapOptions, Decode)
def command(
    image: Annotated[Path, typer.Argument(help="The image to map.")],
    to: Annotated[
        Path | None,
        typer.Option(
            "--to", "-o", help="A .png, .tif, .npy, .nii.gz, .nrrd or .json file. Else JSON is printed."
        ),
    ] = None,
    mask: Annotated[Path | None, typer.Option(help="The image's mask.")] = None,
    options: flags.Document = None,
    overwrite: flags.Overwrite = False,
    server: flags.Server = None,
    **fields: Any,
) -> None:
    """Map one output of a measure over a sliding window."""
    request = parsed_for(MAPS, options, fields)
    format = (
        next((_FORMATS[end] for end in _FORMATS if to.name.lower().endswith(end)), None) if to else "json"
    )
    if format is None:
        raise InputError(f"The map's name must end in one of {', '.join(_FORMATS)}.")
    if to:
        require_free(to, overwrite)
    with backend(server) as calls:
        file = calls.run(MAPS, request, format, image=image, mask=mask).body
    if to:
        write_file(to, file)
        say(f"Wrote {to}.")
    else:
        typer.echo(file)
