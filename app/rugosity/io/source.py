"""Where an input lies. A source is small and picklable, and is opened where the work runs."""

import hashlib
import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple

from rugosity.core.arrays import Array
from rugosity.core.errors import UnreadableFileError

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_BLOCK_BYTES = 4096


class Span(NamedTuple):
    """A run of bytes in a file, such as one part of an upload. What lies beside it is never opened."""

    path: str
    start: int
    size: int


@dataclass(frozen=True, slots=True, eq=False)
class Source:
    content: Path | tuple[Path, ...] | Span | bytes | Array
    """Only a `Path` is the caller's own, whose neighbors its header may name. Several stand for a folder."""
    name: str = ""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.content, self.name)  # Several times as fast as a frozen dataclass's own way.

    @property
    def array(self) -> Array | None:
        return None if isinstance(self.content, Path | tuple | bytes) else self.content

    @property
    def held_bytes(self) -> int:
        """What it carries with it. A file's content stays where it is."""
        if isinstance(self.content, Path | tuple):
            return 0
        return len(self.content) if isinstance(self.content, bytes) else self.content.nbytes

    @property
    def is_folder(self) -> bool:
        return self.content.is_dir() if isinstance(self.content, Path) else type(self.content) is tuple

    @property
    def size(self) -> int:
        """In bytes. A folder has none of its own."""
        if isinstance(self.content, Span):
            return self.content.size
        if isinstance(self.content, Path):
            try:
                status = self.content.stat()
            except OSError as error:
                raise self._unreadable(error) from None
            return 0 if stat.S_ISDIR(status.st_mode) else status.st_size
        return self.held_bytes

    def open(self) -> IO[bytes]:
        """A seekable file, which the caller closes."""
        with self._explained():
            if isinstance(self.content, Span):
                return io.BufferedReader(SpanFile(self.content))
            if isinstance(self.content, Path):
                return self.content.open("rb")
            assert isinstance(self.content, bytes), "An array is no file."
            return io.BytesIO(self.content)

    def read(self, most: int = -1) -> bytes:
        if isinstance(self.content, bytes):
            return self.content if most < 0 else self.content[:most]
        if isinstance(self.content, Path) and most <= _BLOCK_BYTES:  # One read, for which a buffer is idle.
            try:
                with io.FileIO(self.content) as raw:
                    return raw.read(most)
            except OSError as error:
                raise self._unreadable(error) from None
        with self.open() as file, self._explained():
            return file.read(self.size if most < 0 and isinstance(self.content, Span) else most)

    def sha256(self) -> str | None:
        if self.array is not None or self.is_folder:
            return None
        digest = hashlib.sha256()
        with self.open() as file:
            while block := file.read(2**20):
                digest.update(block)
        return digest.hexdigest()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise self._unreadable(error) from None

    def _unreadable(self, error: OSError) -> UnreadableFileError:
        name = repr(str(self.content)) if isinstance(self.content, Path) else "the upload"
        return UnreadableFileError(f"Cannot read {name}: {error.strerror}.")


class SpanFile(io.RawIOBase):
    """Unless `held`, it is opened for each read. An upload is held, as its path may pass to another."""

    _file: io.FileIO | None = None

    def __init__(self, span: Span, *, held: bool = True) -> None:
        self._span, self._position = span, 0
        self._file = io.FileIO(span.path) if held else None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._span.size)[whence])
        return self._position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        room = memoryview(buffer).cast("B")[: max(0, self._span.size - self._position)]
        with nullcontext(self._file) if self._file else io.FileIO(self._span.path) as file:
            file.seek(self._span.start + self._position)
            count = file.readinto(room) or 0
        self._position += count
        return count

    def close(self) -> None:
        if self._file:
            self._file.close()
        super().close()
