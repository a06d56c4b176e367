"""An output file that an interrupted run can continue.

A hidden journal beside it holds the options' fingerprint, then a line per image or piece: its key, and the
length and checksum of its rows. Each line is written before its rows, so every byte of a file that is ours is
accounted for, and a file that was edited, or made otherwise, is never touched.
"""

import json
import os
import shutil
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple, NoReturn

from filelock import FileLock, Timeout

from rugosity.core.errors import InputError

BETWEEN_PATHS = "\0"
_FORMAT = 2
_BUFFER_BYTES = 2**17
_FINISHED = b'"finished"'


class Entry(NamedTuple):
    key: str
    """The image's path from the output's folder, then that of a segmentation which refers to it."""
    name: str
    """What its rows call it."""
    stamp: str
    """Changes when the image or its mask does. Empty for a failure, which the next run tries again."""
    masks: str
    """Where its run took the masks, from the output's folder."""
    length: int
    checksum: int
    more: str = ""
    """If it is a piece and not the last, all that decided where the pieces begin."""


@dataclass(slots=True)
class _Written:
    entry: Entry
    line: bytes
    start: int
    """Where its rows begin."""


class Progress(NamedTuple):
    name: str
    pieces: int
    done: bool


class Journal:
    def __init__(
        self, path: Path, fingerprint: str, header: bytes, masks: str, divider: Callable[[], str]
    ) -> None:
        """An image is continued at a piece only if `divider` gives what it gave for the earlier ones."""
        self._path, self._journal = path, path.with_name(f".{path.name}.progress")
        self._lock, self._table_draft, self._journal_draft = (
            self._journal.with_suffix(suffix) for suffix in (".lock", ".rows", ".draft")
        )
        self._fingerprint, self._header = json.dumps([_FORMAT, fingerprint]).encode(), header
        self._masks, self._divider = masks, divider
        self._written: dict[str, list[_Written]] = {}  # By key.
        self._files: tuple[BinaryIO, BinaryIO]

    @contextmanager
    def writing(
        self, keys: Collection[str], stamp_of: Callable[[str], str], files: Iterable[str], overwrite: bool
    ) -> Iterator[dict[str, Progress]]:
        """Opens the file for images with these keys, and says how far each has come, by key.

        `files` has the path of every file of those images.
        """
        with self._locked():
            self._settle()
            if self._path.exists() and not overwrite:
                self._read()
                self._require_sources(keys, files)
            for key in filter(keys.__contains__, self._written):  # A slide keeps the pieces before its error.
                kept = [each for each in self._written[key] if each.entry.stamp == stamp_of(key)]
                divided_otherwise = kept and kept[-1].entry.more and kept[-1].entry.more != self._divider()
                self._written[key] = [] if divided_otherwise else kept
            self._rewrite(list(self._written))
            with self._path.open("ab") as table, self._journal.open("ab") as journal:
                self._files = table, journal
                yield {
                    key: Progress(entries[0].entry.name, len(entries), not entries[-1].entry.more)
                    for key, entries in self._written.items()
                }
            # Images finish in any order, but the same run should give the same file.
            self._rewrite([*(key for key in self._written if key not in keys), *keys], finished=True)

    def add(self, records: Iterable[tuple[str, str, str, bytes, bool]]) -> None:
        """Each is the key, name, stamp and rows of an image, and whether it has more."""
        table, journal = self._files
        start, lines, texts = table.tell(), [], []
        for key, name, stamp, rows, more in records:
            entry = Entry(
                key, name, stamp, self._masks, len(rows), zlib.crc32(rows), self._divider() if more else ""
            )
            lines.append(json.dumps(entry).encode())
            texts.append(rows)
            self._written.setdefault(key, []).append(_Written(entry, lines[-1], start))
            start += len(rows)
        for file, content in ((journal, (line + b"\n" for line in lines)), (table, texts)):
            file.writelines(content)
            file.flush()

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            try:
                stack.enter_context(FileLock(self._lock, timeout=0))
            except Timeout:
                raise InputError(f"Another run is writing {str(self._path)!r}.") from None
            try:
                yield
            finally:
                # While we hold it, so that no other run does. On Windows, FileLock removes it instead.
                with suppress(OSError):
                    self._lock.unlink()

    def _read(self) -> None:
        if not self._journal.exists():
            self._refuse("already exists")
        # The last piece is empty, or a line that was cut short.
        lines = self._journal.read_bytes().split(b"\n")[:-1]
        if lines[:1] != [self._fingerprint]:
            self._refuse("was made with other options or masks, or by another version")
        finished = lines[-1] == _FINISHED
        with self._path.open("rb") as table:
            intact = table.read(len(self._header)) == self._header
            for line in lines[1 : -1 if finished else None]:
                try:
                    entry, start = Entry(*json.loads(line)), table.tell()
                except (ValueError, TypeError):
                    self._refuse("has a damaged record of its progress")
                rows = table.read(entry.length)
                if len(rows) < entry.length and not finished:
                    break
                intact &= zlib.crc32(rows) == entry.checksum
                self._written.setdefault(entry.key, []).append(_Written(entry, line, start))
            if not intact or table.read(1):
                self._refuse("has been changed since it was written")

    def _require_sources(self, keys: Collection[str], files: Iterable[str]) -> None:
        """A missing file may have been renamed, so its rows can be neither kept nor dropped safely."""
        covered = set(files)
        for key, entries in list(self._written.items()):
            entry = entries[0].entry
            image, *_ = paths = key.split(BETWEEN_PATHS)
            if gone := [path for path in paths if not (self._path.parent / path).exists()]:
                if entry.stamp:
                    self._refuse(f"holds rows of {gone[0]!r}, which is no longer there")
                del self._written[key]
            elif entry.stamp and image in covered and entry.masks != self._masks:
                self._refuse(f"holds rows of {image!r} that were made with other masks, {entry.masks!r}")
            elif image in covered and key not in keys:  # Its series has gained a slice or a segmentation.
                del self._written[key]

    def _refuse(self, reason: str) -> NoReturn:
        raise InputError(
            f"{str(self._path)!r} {reason}. Choose another name, or add --overwrite to start afresh."
        )

    def _rewrite(self, keys: Sequence[str], *, finished: bool = False) -> None:
        """Keep only these images' rows, in this order."""
        self._written = {key: self._written[key] for key in keys if self._written.get(key)}
        kept = [each for key in self._written for each in self._written[key]]
        try:
            with self._draft(self._table_draft) as table:
                table.write(self._header)
                self._move(kept, table)
            with self._draft(self._journal_draft) as journal:
                lines = [self._fingerprint, *(each.line for each in kept), *[_FINISHED] * finished]
                journal.write(b"\n".join(lines) + b"\n")
            self._table_draft.replace(self._path)
        finally:
            self._settle()

    def _settle(self) -> None:
        """Renaming the table's draft commits a rewrite. Undo one that stopped before that, or complete it."""
        if self._table_draft.exists():
            self._journal_draft.unlink(missing_ok=True)
            self._table_draft.unlink()
        elif self._journal_draft.exists():
            self._journal_draft.replace(self._journal)

    @contextmanager
    def _draft(self, path: Path) -> Iterator[BinaryIO]:
        """A new file with the table's permissions, which the journal needs too, as it names the images."""
        with path.open("wb", _BUFFER_BYTES) as file:
            if self._path.exists():
                with suppress(OSError):  # Not every user may, and not every file system can.
                    shutil.copystat(self._path, path)
                    if os.name == "posix":
                        os.chown(path, -1, self._path.stat().st_gid)
            yield file
            file.flush()
            os.fsync(file.fileno())

    def _move(self, kept: Sequence[_Written], draft: BinaryIO) -> None:
        if kept:
            end = len(self._header)
            with self._path.open("rb", _BUFFER_BYTES) as table:
                for each in kept:
                    table.seek(each.start)
                    each.start, end = end, end + draft.write(table.read(each.entry.length))
