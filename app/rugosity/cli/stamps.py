"""What a run's journal knows an image by, and how it notices that the image or its mask has changed."""

import hashlib
import os
import stat
import zlib
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from rugosity.cli.journal import BETWEEN_PATHS
from rugosity.core.errors import InputError
from rugosity.io.bundles import files_of, is_header
from rugosity.io.source import Source
from rugosity.library.inputs import Pair, paths_of
from rugosity.library.studies import Segmentation

_CHECKED_MASK_BYTES = 2**24


def identity(pair: Pair) -> list[Path]:
    """The image's first file, and its segmentation, of which a series may have several."""
    image, mask = pair
    return [paths_of(each)[0] for each in (pair if isinstance(mask, Segmentation) else [image])]


class Places:
    """Paths from the table's folder, so that no other working folder or moved project repeats rows."""

    def __init__(self, table: Path) -> None:
        self._home = table.parent
        self._prefixes: dict[str, str] = {}

    def of_folder(self, folder: str | Path) -> str:
        return os.path.relpath(os.path.realpath(folder), self._home)

    def of(self, file: Path) -> str:
        """A link to a file keeps its own name."""
        name = file.name
        if name in ("", ".."):
            return self.of_folder(file)
        folder = str(file).removesuffix(name)
        if folder not in self._prefixes:
            place = self.of_folder(folder)
            self._prefixes[folder] = "" if place == "." else place + os.sep
        return self._prefixes[folder] + name

    def key(self, pair: Pair) -> str:
        return BETWEEN_PATHS.join(map(self.of, identity(pair)))


class Stamps:
    """By key, text that changes when an image or its mask does. Ask before the image is read.

    Two raters' masks often agree in name, size and time, so a mask's content counts too.
    """

    def __init__(self, pairs: Mapping[str, Pair]) -> None:
        self._pairs = pairs
        self._known: dict[str, str] = {}
        self._mark_mask = lru_cache(maxsize=2)(_mark_all)  # One mask may serve every image.

    def of(self, key: str) -> str:
        if key not in self._known:
            image, mask = map(paths_of, self._pairs[key])
            marks = [self._mark_mask(mask, _CHECKED_MASK_BYTES)] if mask else []
            self._known[key] = repr([_mark_all(image, 0), *marks])
        return self._known[key]


def _mark_all(paths: tuple[Path, ...], checked_bytes: int) -> object:
    with suppress(OSError, InputError):
        first, status = paths[0], paths[0].stat()
        is_file = stat.S_ISREG(status.st_mode)
        alone = is_file and len(paths) == 1 and not is_header(first.name)
        if not alone and (parts := files_of(Source(paths if len(paths) > 1 else first))):
            marks = [(name, _mark(file, file.stat(), checked_bytes)) for name, file in parts.items()]
            return hashlib.sha256(repr(marks).encode()).hexdigest()
        if is_file:
            return _mark(first, status, checked_bytes)
    return ()


def _mark(file: Path, status: os.stat_result, checked_bytes: int) -> tuple[object, ...]:
    content = Source(file).read(min(status.st_size, checked_bytes)) if checked_bytes else b""
    return file.name, status.st_size, status.st_mtime_ns, zlib.crc32(content)
