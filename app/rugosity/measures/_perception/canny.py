"""Canny's edges of an 8-bit image, in integers, pixel for pixel as OpenCV finds them."""

import numpy as np

from rugosity.core.arrays import Array
from rugosity.numerics.jit import kernel
from rugosity.numerics.threads import in_parts

SECONDS_PER_PIXEL = 1.5e-9
_WEAK, _EDGE = 1, 2
_TAN_22_5 = 13573  # In units of 2⁻¹⁵.
_Integer = np.int32


def canny(gray: Array, low: float, high: float) -> Array:
    """True at each edge pixel. The thresholds apply to the Euclidean length of the Sobel gradient."""
    height, width = gray.shape
    marks = np.zeros((height + 2, width + 2), np.uint8)  # With a blank border.

    def find(part: int, parts: int) -> int:
        """Leaves its last row blank, so that no chain leads into the next part."""
        top, bottom = height * part // parts, height * (part + 1) // parts
        _ridges(gray, int(low * low), int(high * high), top, bottom - 1, marks)
        _follow(marks[top : bottom + 1], 1, bottom - top)
        return int(bottom)

    seams = in_parts(find, SECONDS_PER_PIXEL * gray.size)
    for row in seams:
        _ridges(gray, int(low * low), int(high * high), max(row - 1, 0), row, marks)
    for row in seams:
        _follow(marks, max(row - 1, 1), min(row + 2, height + 1))
    return np.asarray(marks[1:-1, 1:-1] == _EDGE)


@kernel
def _ridges(gray: Array, low: int, high: int, top: int, bottom: int, marks: Array) -> None:
    """Mark the maxima across the gradient in these rows. No branch, so that it vectorizes."""
    height, width = gray.shape
    # Rings of rows: image row y is in place y mod 3.
    squares, slopes = np.zeros((3, width + 2), _Integer), np.empty((3, 2, width), np.int16)
    smooth, change = np.empty(width + 2, np.int16), np.empty(width + 2, np.int16)
    weakest, strongest = _Integer(low), _Integer(high)
    for y in range(max(top - 2, -1), bottom):
        above, row, below = squares[(y + 2) % 3], squares[(y + 3) % 3], squares[(y + 1) % 3]
        if y + 1 < height:
            _sobel_row(gray, y + 1, smooth, change, slopes[(y + 1) % 3], below)
        else:
            below[:] = 0
        if y < top:
            continue
        across, down, out = slopes[y % 3, 0], slopes[y % 3, 1], marks[y + 1]
        for x in range(width):
            dx, dy, own = _Integer(across[x]), _Integer(down[x]), row[x + 1]
            run, rise = _Integer(abs(dx)), _Integer(_Integer(abs(dy)) << 15)
            shallow = _Integer(run * _TAN_22_5)
            # Of two equal neighbors in a row or a column, the first is the edge.
            in_row = max(row[x], _Integer(row[x + 2] - 1))
            in_column = max(above[x + 1], _Integer(below[x + 1] - 1))
            rising, falling = max(above[x + 2], below[x]), max(above[x], below[x + 2])
            rival = rising if _Integer(dx ^ dy) < 0 else falling
            rival = in_column if rise > _Integer(shallow + _Integer(run << 16)) else rival
            rival = in_row if rise < shallow else rival
            mark = np.uint8(_EDGE) if own > strongest else np.uint8(_WEAK)
            out[x + 1] = mark if own > max(rival, weakest) else np.uint8(0)


@kernel(inline=True)
def _sobel_row(gray: Array, y: int, smooth: Array, change: Array, slopes: Array, squares: Array) -> None:
    height, width = gray.shape
    above, row, below = gray[max(y - 1, 0)], gray[y], gray[min(y + 1, height - 1)]
    for x in range(width):
        smooth[x + 1] = np.int16(above[x]) + 2 * np.int16(row[x]) + np.int16(below[x])
        change[x + 1] = np.int16(below[x]) - np.int16(above[x])
    smooth[0], smooth[width + 1] = smooth[1], smooth[width]
    change[0], change[width + 1] = change[1], change[width]
    across, down = slopes[0], slopes[1]
    for x in range(width):
        across[x] = smooth[x + 2] - smooth[x]
        down[x] = change[x] + 2 * change[x + 1] + change[x + 2]
    for x in range(width):
        squares[x + 1] = _Integer(across[x]) * _Integer(across[x]) + _Integer(down[x]) * _Integer(down[x])


@kernel
def _follow(marks: Array, top: int, bottom: int) -> None:
    """Make an edge of each weak pixel beside one in these rows, and of all that are joined to it."""
    width = marks.shape[1]
    flat, stack = marks.reshape(-1), np.empty(marks.size, np.int64)
    seeds = np.zeros((width + 7) // 8 * 8, np.uint8)
    words = seeds.view(np.uint64)
    for y in range(top, bottom):
        above, row, below = marks[y - 1], marks[y], marks[y + 1]
        for x in range(width - 2):
            near = above[x] | above[x + 1] | above[x + 2] | below[x] | below[x + 1] | below[x + 2]
            seeds[x] = row[x + 1] & (np.uint8(near | row[x] | row[x + 2]) >> 1)
        size = 0
        for word in range(words.size):
            if words[word]:
                for x in range(8 * word, 8 * word + 8):
                    stack[size] = y * width + x + 1
                    size += int(seeds[x])
        for index in range(size):
            flat[stack[index]] = _EDGE
        while size:
            size -= 1
            place = stack[size]
            for step in (-width - 1, -width, -width + 1, -1, 1, width - 1, width, width + 1):
                weak = int(flat[np.uint64(place + step)] & _WEAK)
                flat[np.uint64(place + step)] += weak
                stack[np.uint64(size)] = place + step
                size += weak
