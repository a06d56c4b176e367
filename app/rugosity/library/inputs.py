"""Whatever a Python caller holds, as the engine takes it."""

import io
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, Protocol, TypeAlias, runtime_checkable

import numpy as np

from rugosity.core.arrays import Array
from rugosity.core.errors import InputError, UnsupportedImageError
from rugosity.core.limits import Limits
from rugosity.core.model import OptionsT
from rugosity.io.pairing import pair_masks
from rugosity.io.reading import SIGNATURE_BYTES, format_of
from rugosity.io.source import Source
from rugosity.operations.classify.table import typed_source
from rugosity.operations.models import MAX_MODEL_BYTES, InvalidModelError, Model, model_content
from rugosity.operations.operation import Operation
from rugosity.options.parsing import parse_options, read_json

FilePath: TypeAlias = str | os.PathLike[str]
Input: TypeAlias = FilePath | bytes | Array | IO[bytes] | Source
ModelInput: TypeAlias = Model | FilePath | bytes | IO[bytes]
# Paths are named by themselves, a mapping's values by their keys, and anything else has no name.
Inputs: TypeAlias = Iterable[Input] | Mapping[str, Input]
# An image, and its mask or the reason why it lacks one.
Pair: TypeAlias = tuple[Input, Input | InputError | None]
Document: TypeAlias = Mapping[str, Any] | FilePath | None
Measures: TypeAlias = str | Sequence[str | dict[str, Any]] | None
_BLOCK_BYTES = 2**20


@runtime_checkable
class DataFrame(Protocol):
    def __len__(self) -> int: ...
    def items(self) -> Iterable[tuple[Any, Any]]: ...
    def isna(self) -> Any: ...


def table_of(frame: DataFrame) -> Source:
    """A pandas table, whose numbers stay numbers."""
    columns = ((str(name), _cells(column)) for name, column in frame.items())
    return typed_source(columns, len(frame))


def _cells(column: Any) -> Array:
    if column.dtype.kind == "f":
        return np.asarray(column.to_numpy(float, na_value=np.nan))
    if column.dtype.kind in "iu" and not column.hasnans:
        return np.asarray(column)
    cells = np.array(column.to_numpy(object))
    cells[column.isna().to_numpy()] = None
    return cells


def sources_of(parts: Mapping[str, Input | None], limits: Limits) -> dict[str, Source]:
    return {
        part: given if isinstance(given, Source) else Source(_content(given, part, limits))
        for part, given in parts.items()
        if given is not None
    }


def paths_of(given: object) -> tuple[Path, ...]:
    """As a search of folders has found them: a series has several."""
    content = given.content if isinstance(given, Source) else given
    if isinstance(content, Path):
        return (content,)
    return tuple(each for each in content if isinstance(each, Path)) if isinstance(content, tuple) else ()


def model_source(model: ModelInput | None) -> Source | None:
    """Read once, so that every image of a batch gets the same model even if its file is replaced."""
    if model is None:
        return None
    if isinstance(model, Model):
        return Source(model.content)
    if isinstance(model, str | os.PathLike):
        return Source(model_content(Source(Path(model))))
    if isinstance(model, bytes) or hasattr(model, "read"):
        return Source(model if isinstance(model, bytes) else model.read(MAX_MODEL_BYTES + 1))
    raise InvalidModelError("Pass a model, or its file as a path or as bytes.")


def _content(given: Any, part: str, limits: Limits) -> Path | bytes | Array:
    if isinstance(given, np.ndarray | bytes):
        return given
    if isinstance(given, str | os.PathLike):
        path = given if isinstance(given, Path) else Path(given)
        if not path.is_fifo():
            return path
        with Source(path).open() as pipe:  # It can be read only once, and by this process.
            return _read_stream(pipe, part, limits)
    if isinstance(given, bytearray | memoryview):
        return bytes(given)
    if hasattr(given, "read"):
        return _read_stream(given, part, limits)
    if hasattr(given, "getbands"):  # NumPy would take its palette's indices for brightness.
        raise UnsupportedImageError(
            "A Pillow image has lost some of its file's depth, frames and orientation. Pass the file "
            "itself, or numpy.asarray(image) for pixels that you made."
        )
    return np.asarray(given)


def _read_stream(stream: IO[bytes], part: str, limits: Limits) -> bytes:
    content = io.BytesIO()
    while content.write(stream.read(_BLOCK_BYTES)):
        if (
            content.tell() > (_BLOCK_BYTES if part == "image" else limits.job_memory_bytes)
            and part != "table"
        ):
            format_of(bytes(content.getbuffer()[:SIGNATURE_BYTES]))
        limits.require_memory(content.tell(), lambda: "Pass the file's path, or raise the limit.")
    return content.getvalue()


def load_document(options: Document) -> Mapping[str, Any]:
    if isinstance(options, str | os.PathLike):
        return read_json(Source(Path(options)).read())
    return options or {}


def parsed_for(
    operation: Operation[OptionsT, Any],
    document: Document,
    fields: Mapping[str, Any],
    model: Source | None = None,
) -> OptionsT:
    options = parse_options(operation.options, load_document(document), fields)
    return operation.with_model(options, model) if model and operation.with_model else options


def listed(measures: Measures) -> list[Any] | None:
    return [measures] if isinstance(measures, str) else list(measures or ()) or None


def paired(images: Inputs, masks: Inputs | None, suffix: str | None) -> tuple[list[str], list[Pair]]:
    """The images' names, and each image with its mask."""
    entries = _named(images)
    names = [name or str(index) for index, (name, _) in enumerate(entries)]
    if masks is None:
        return names, [(image, None) for _, image in entries]
    offered = _named(masks)
    image_names, mask_names = (
        [name or _opened_as(given) for name, given in side] for side in (entries, offered)
    )
    found = pair_masks(image_names, mask_names, suffix)
    # Open files pair by their paths where those say anything, which temporary ones do not.
    unnamed = not any(name for name, _ in entries + offered)
    if unnamed and all(isinstance(mask, InputError) for mask in found):
        found = pair_masks([""] * len(entries), [""] * len(offered))
    return names, [
        (image, offered[mask][1] if isinstance(mask, int) else mask)
        for (_, image), mask in zip(entries, found, strict=True)
    ]


def _named(inputs: Inputs) -> list[tuple[str, Input]]:
    """Each input with its name, which is empty if it has none."""
    if isinstance(inputs, Mapping):
        return [(str(name), given) for name, given in inputs.items()]
    if isinstance(inputs, str | bytes | os.PathLike):
        raise TypeError("Pass a list of images, or a mapping from names to images.")
    return [(os.fspath(given) if isinstance(given, str | os.PathLike) else "", given) for given in inputs]


def _opened_as(given: Input) -> str:
    """The path of an open file. Empty for anything else."""
    name = getattr(given, "name", "") if hasattr(given, "read") else ""
    return name if isinstance(name, str) else ""
