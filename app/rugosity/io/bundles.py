"""Images that are several files: a Zarr, a DICOM series, or a header with its data."""

import io
import re
import zipfile
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from rugosity.core.errors import InputError, UnknownFormatError
from rugosity.io.folder import Member, folder_of
from rugosity.io.reading import SIGNATURE_BYTES, decoding, is_dicom
from rugosity.io.source import Source

ZARR_MARKERS = ("zarr.json", ".zgroup", ".zattrs", ".zarray")
_VOLUME = re.compile(r"\.(?:(?P<nifti>nii|hdr)(?:\.gz)?|(?P<nrrd>nrrd|nhdr)|(?P<metaimage>mh[ad]))$", re.I)
_HEADERS = (".hdr", ".hdr.gz", ".nhdr", ".mhd")


def is_zarr(path: Path) -> bool:
    return any((path / marker).is_file() for marker in ZARR_MARKERS)


def volume_reader(name: str) -> Any:
    """The module that reads a volume of this name, if it is one's."""
    match = _VOLUME.search(name)
    return match and import_module(f"rugosity.io.formats.{match.lastgroup}")


def no_image_in_folder() -> UnknownFormatError:
    return UnknownFormatError(
        "A folder or a ZIP is one image only if it holds a DICOM series, an OME-Zarr or a single volume. "
        "To score each of several files, send them as a batch."
    )


def is_header(name: str) -> bool:
    return name.lower().endswith(_HEADERS)


def data_file(path: Path) -> Path | None:
    """The file that holds the voxels of this one, if it is a header. A damaged one names none."""
    if not is_header(path.name):
        return None
    with suppress(InputError), decoding():
        data = volume_reader(path.name).detached(Member.of(Source(path)))
        return path.parent / data.name if data else None
    return None


def files_of(source: Source) -> dict[str, Path]:
    """All that the image is read from, by its name in a ZIP. Empty unless it is several files.

    Slices are numbered, as their own names may tell of a patient.
    """
    path, is_folder = source.content, source.is_folder
    if is_folder and isinstance(path, tuple):
        return {f"{index}.dcm": Path(str(file)) for index, file in enumerate(path)}
    if not isinstance(path, Path):
        return {}
    if not is_folder:
        data = data_file(path)
        return {path.name: path, data.relative_to(path.parent).as_posix(): data} if data else {}
    folder = folder_of(source)
    names = folder.names()
    if is_zarr(path):
        return {name: path / name for name in names}
    slices = tuple(path / name for name in names if is_dicom(folder.read(name, SIGNATURE_BYTES)))
    volumes = [path / name for name in names if _VOLUME.search(name)]
    files = [*volumes, *filter(None, map(data_file, volumes))] if len(volumes) == 1 else []
    return {file.relative_to(path).as_posix(): file for file in files} | files_of(Source(slices))


def zipped(files: dict[str, Path]) -> bytes:
    """The same bytes for the same files, whenever they were written."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, file in files.items():
            archive.writestr(zipfile.ZipInfo(name), Source(file).read())
    return content.getvalue()
