"""Finds the images and masks in the files and folders that a caller names."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from rugosity.core.errors import InvalidMaskError, UnreadableFileError, quoted
from rugosity.io.bundles import data_file, is_header, is_zarr
from rugosity.io.pairing import own_names, owner_names
from rugosity.library.inputs import Pair, paired
from rugosity.library.studies import Segmentation, find_studies

# What lies beside images in a lab's folders. Any other file is tried, so that none is passed over unnoticed.
_PAPERWORK = (
    *(".csv", ".tsv", ".txt", ".md", ".json", ".jsonl", ".xml", ".yaml", ".yml", ".ini", ".db", ".log"),
    *(".pdf", ".xls", ".xlsx", ".doc", ".docx", ".html", ".py", ".ipynb", ".zip"),
)


def gather(
    paths: Sequence[Path],
    masks: Path | None,
    suffix: str | None,
    say: Callable[[str], None],
    dimensions: int | None = None,
) -> tuple[list[str], list[Pair]]:
    """The images' names, and each image with its mask. `say` hears of files that were passed over."""
    files = _files(paths)
    searched = bool(masks and _is_searched(masks))
    beside = _files([masks] if masks else paths if suffix else [], outlines=True)
    # A file that is found twice goes by one path.
    offered = [files.get(real, path) for real, path in beside.items()]
    studies = find_studies(
        list(files.values()), offered if searched or dimensions == 3 else [], volumes=dimensions == 3
    )
    drawn = {mask for each in studies.segmentations.values() for mask in each}
    taken = (
        {file for own in studies.series.values() for file in own} | studies.not_images | studies.spare | drawn
    )
    # A series that no segmentation refers to may still have a mask of its name.
    unreferred = {str(location(name)): name for name in studies.series if name not in studies.segmentations}
    images, rest = files, beside
    if taken:
        images = {real: path for real, path in files.items() if path not in taken or path in studies.damaged}
        rest = {
            real: path
            for real, path in beside.items()
            if files.get(real, path) not in drawn and files.get(real) not in taken
        }
    if not searched:
        unreferred = {real: name for real, name in unreferred.items() if name not in studies.unsegmented}
    together = files.keys() <= beside.keys()
    names, pairs = _by_name(images | unreferred, paths, masks, rest, suffix, say, together=together)
    found = {
        name: (studies.image(Path(name)) if studies.series else image, mask)
        for name, (image, mask) in zip(names, pairs, strict=True)
        if not (isinstance(mask, InvalidMaskError) and Path(name) in studies.unsegmented)
    }
    for name, own in studies.segmentations.items():
        for mask in own:
            found[f"{name} + {mask}" if len(own) > 1 else str(name)] = studies.image(name), Segmentation(mask)
    if passed := sorted(name for name in studies.unsegmented if str(name) not in found):
        say(f"Passed over because no segmentation refers to them: {_listed(passed)}.")
    if idle := sorted(studies.not_images - drawn - {masks}):
        say(f"Passed over because they are no images, and refer to none of these: {_listed(idle)}.")
    if not found:
        raise UnreadableFileError("No image was found. Check the paths.")
    names = sorted(found, key=Path) if studies.series else list(found)
    return names, [found[name] for name in names]


def _by_name(
    files: dict[str, Path],
    paths: Sequence[Path],
    masks: Path | None,
    beside: dict[str, Path],
    suffix: str | None,
    say: Callable[[str], None],
    *,
    together: bool,
) -> tuple[list[str], list[Pair]]:
    if masks and not _is_searched(masks):
        mask = _files([masks])
        # A shape may be its own mask.
        others = [path for real, path in files.items() if real not in mask] or list(files.values())
        names, pairs = paired(_without_masks(others, paths, suffix, say), None, None)
        pairs = [(image, masks) for image, _ in pairs]
    elif masks or suffix:
        if together:  # One folder holds both.
            images = _images_among(list(files.values()), beside.values(), suffix)
        else:
            images = [path for real, path in files.items() if real not in beside]
        scored = set(images) if together else set()
        offered = {real: path for real, path in beside.items() if files.get(real) not in scored}
        names, pairs = paired(images, list(offered.values()), suffix)
        among = [path for real, path in offered.items() if real in files]
        served = {mask for _, mask in pairs} if among else set()
        if idle := [path for path in among if path not in served]:
            say(f"Taken for masks, but paired with no image: {_listed(idle)}.")
    else:
        names, pairs = paired(_without_masks(list(files.values()), paths, None, say), None, None)
    return names, pairs


def _images_among(files: Sequence[Path], beside: Iterable[Path], suffix: str | None) -> list[Path]:
    """The files that are not named as masks, and those, such as `scan_roi`, that have a mask of their own."""
    masked = {owner for file in beside for owner in owner_names(file.name, suffix)}
    present = {name for file in files for name in own_names(file.name)}

    def is_image(file: Path) -> bool:
        owners = owner_names(file.name)
        if suffix and owner_names(file.name, suffix):
            return False
        if not (owners and own_names(file.name) & masked):
            return not owners
        if not suffix and owners & present:
            raise InvalidMaskError(
                f"{quoted(file)} could be an image or a mask. Name the masks' ending with --mask-suffix."
            )
        return True

    return [file for file in files if is_image(file)]


def _without_masks(
    files: Sequence[Path], named: Sequence[Path], suffix: str | None, say: Callable[[str], None]
) -> list[Path]:
    """Leaves out what a search of folders found that is named as the mask of another file."""
    owned = [(file, owners) for file in files if (owners := owner_names(file.name, suffix))]
    if not owned:
        return list(files)
    present = {name for file in files for name in own_names(file.name)}
    masks = [file for file, owners in owned if owners & present]
    left_out = set(masks).difference(named)
    if masks:
        fate = "Passed over because" if left_out else "Scored although"
        say(
            f"{fate} they are named as masks: {_listed(sorted(left_out) or masks)}. "
            "To use them as masks, give their folder as --masks."
        )
    return [file for file in files if file not in left_out]


def _listed(files: Sequence[Path]) -> str:
    return quoted(files[0]) + (f" and {len(files) - 1} more" if len(files) > 1 else "")


def location(file: Path) -> Path:
    """Where a file really is. A link to a file keeps its own name."""
    return file.parent.resolve() / file.name


def _is_searched(path: Path) -> bool:
    return path.is_dir() and not is_zarr(path)


def _files(paths: Sequence[Path], *, outlines: bool = False) -> dict[str, Path]:
    """By location, so that a file named twice is scored once."""
    found: dict[str, Path] = {}
    for path in paths:
        if not path.exists():
            raise UnreadableFileError(f"There is no file or folder {str(path)!r}.")
        listed = _walk(path, frozenset(), outlines) if _is_searched(path) else [(str(location(path)), path)]
        for real, file in listed:
            found.setdefault(real, file)
    for real in [real for real, file in found.items() if ".ome." in file.name.lower()]:
        from rugosity.io.formats.ome_planes import files_read_with

        # Any file of a multi-file OME-TIFF gives all of it, so the first stands for the others.
        for other in files_read_with(Path(real)) - {Path(real)} if real in found else ():
            found.pop(str(other), None)
    for header in [file for real, file in found.items() if is_header(real)]:
        if data := data_file(header):
            found.pop(str(location(data)), None)
    return found


def _walk(folder: Path, above: frozenset[str], outlines: bool) -> Iterator[tuple[str, Path]]:
    """Each file with its location. It follows links to folders, as `above` stops a loop."""
    real = os.path.realpath(folder)
    if real in above:
        return
    try:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: os.path.normcase(entry.name))
    except OSError as error:
        raise UnreadableFileError(f"Cannot list {str(folder)!r}: {error.strerror}.") from None
    prefix = real.rstrip(os.sep) + os.sep
    for entry in entries:
        name, path = entry.name.lower(), folder / entry.name
        if name.startswith(".") or name == "dicomdir":
            continue
        if not entry.is_file(follow_symlinks=False):  # The listing says so, where anything else needs a call.
            if _is_searched(path):
                yield from _walk(path, above | {real}, outlines)
                continue
            if path.is_fifo():  # It would wait forever.
                continue
        is_paperwork = name.endswith(_PAPERWORK) and not name.endswith(".zarr.zip")
        if outlines if _is_outlines(path, name) else not is_paperwork:
            yield prefix + entry.name, path


def _is_outlines(file: Path, lowered: str) -> bool:
    """GeoJSON and ImageJ's ROIs are masks, and never images."""
    if lowered.endswith(".zip"):
        with suppress(OSError, BadZipFile), ZipFile(file) as archive:
            return any(name.lower().endswith(".roi") for name in archive.namelist())
    return lowered.endswith((".geojson", ".roi"))
