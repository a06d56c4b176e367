"""An open TIFF: its chain of pages, and its bytes on demand."""

import io
import struct
import weakref
from collections import OrderedDict
from functools import cached_property
from pathlib import Path
from typing import IO, Self

from tifffile import TIFF, TiffFile, TiffPage

from rugosity.core.arrays import Array
from rugosity.io.formats.checks import check_length, damaged
from rugosity.io.source import Source, Span, SpanFile

# A row of tiles 32,000 pixels wide. More would make a box of a slide wait among a server's large jobs.
KEPT_TILE_BYTES = 24 * 2**20


class OpenTiff:
    def __init__(self, source: Source, *, in_part: bool, file: IO[bytes] | None = None) -> None:
        self.in_part, self._size, self._file = in_part, source.size, file or source.open()
        weakref.finalize(self, self._file.close)
        self.file = TiffFile(self._file, is_ndpi=self._has_long_offsets(), is_scanimage=False)
        self.file.pages.useframes = False
        self.kept: OrderedDict[tuple[int, int], tuple[Array, tuple[int, ...]]] = OrderedDict()
        """By page and index, the last tiles of which a window took only a part, each with its place."""

    @classmethod
    def beside(cls, path: Path) -> Self:
        """One of a set, which may have more files than a process can keep open."""
        span = Span(str(path), 0, path.stat().st_size)
        return cls(Source(span), in_part=True, file=io.BufferedReader(SpanFile(span, held=False)))

    def _has_long_offsets(self) -> bool:
        """Hamamatsu's NDPI passes for a plain TIFF until it is over 4 GiB."""
        if self._size <= 2**32:
            return False
        mark, first_page = struct.unpack("<4sQ", self.at(0, 12))
        self._file.seek(0)
        return bool(mark == b"II*\0" and first_page < self._size)

    def __len__(self) -> int:
        return self._size

    def at(self, offset: int, count: int) -> bytes:
        check_length(self, offset + count)
        self._file.seek(offset)
        return self._file.read(count)

    @cached_property
    def entire(self) -> bytes:
        return self.at(0, self._size)

    @cached_property
    def pages(self) -> list[TiffPage]:
        """tifffile only logs a chain of pages that breaks off, and would lose the later frames."""
        form = self.file.tiff
        offset, entries = self.file.pages.first.offset, {}
        while offset:
            if offset in entries:
                raise damaged("its pages form a loop")
            (entries[offset],) = struct.unpack(form.tagnoformat, self.at(offset, form.tagnosize))
            link = offset + form.tagnosize + entries[offset] * form.tagsize
            (offset,) = struct.unpack(form.offsetformat, self.at(link, form.offsetsize))
        pages = [self.file.pages[number].aspage() for number in range(len(entries))]
        for page, count in zip(pages, entries.values(), strict=True):
            if count != len(page.tags):
                self._check_tags(self.at(page.offset + form.tagnosize, count * form.tagsize))
        return pages

    def _check_tags(self, entries: bytes) -> None:
        """tifffile drops a tag whose value was cut off, and it may be one that says what the pixels mean."""
        form = self.file.tiff
        for _, kind, values, place in struct.iter_unpack(form.tagheaderformat, entries):
            size = values * struct.calcsize(TIFF.DATA_FORMATS.get(kind, ""))
            if size > form.offsetsize:
                check_length(self, struct.unpack(form.offsetformat, place)[0] + size)
