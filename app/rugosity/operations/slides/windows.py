"""Which of a piece's regions are read together, in one window."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from rugosity.operations.slides.slide import Slide
from rugosity.operations.slides.tiles import Tile

WINDOW_PIXELS = 2**19
_SPARE_PIXELS = 2**15
_FEWEST_ROWS = 64


def window_pixels(slide: Slide, *, labels: bool) -> int:
    """The most that several regions are read in."""
    if not labels:
        return WINDOW_PIXELS
    tall, wide = _block(slide)
    return 2 * tall * wide


def neighbors(slide: Slide, tiles: Sequence[Tile], most: int) -> Iterator[list[int]]:
    """The places of the tiles in each window.

    Cells come in any order and leave gaps, so they are gathered by block. Other regions are taken in turn.
    """
    tall, wide = _block(slide)
    frames = [tile.group.frames[0][0] for tile in tiles]
    blocks = [
        (frame, tile.window[0].start // tall, tile.window[1].start // wide)
        if tile.is_label
        else (frame, -1, -1)
        for frame, tile in zip(frames, tiles, strict=True)
    ]
    for block, places in groupby(sorted(range(len(tiles)), key=blocks.__getitem__), blocks.__getitem__):
        yield from _runs(tiles, places, most, _SPARE_PIXELS if block[1] < 0 else most)


def _block(slide: Slide) -> tuple[int, int]:
    """It is made of the file's own tiles or strips, so that few are decoded for two blocks."""
    tall, wide = slide.image.chunk
    tall *= -(-_FEWEST_ROWS // tall)
    if not slide.image.reads_small_windows or tall * wide > 2 * WINDOW_PIXELS:
        return _FEWEST_ROWS, WINDOW_PIXELS // _FEWEST_ROWS
    return tall, wide * max(1, WINDOW_PIXELS // (tall * wide))


def _runs(tiles: Sequence[Tile], places: Iterator[int], most: int, spare: int) -> Iterator[list[int]]:
    """Runs of tiles that one window holds with little to spare."""
    run: list[int] = []
    top = left = bottom = right = used = 0
    for place in places:
        rows, columns = tiles[place].window
        own = (rows.stop - rows.start) * (columns.stop - columns.start)
        top, bottom = min(top, rows.start), max(bottom, rows.stop)
        left, right, used = min(left, columns.start), max(right, columns.stop), used + own
        if run and (bottom - top) * (right - left) > min(most, used + spare):
            yield run
            run = []
        if not run:
            top, left, bottom, right, used = rows.start, columns.start, rows.stop, columns.stop, own
        run.append(place)
    if run:
        yield run
