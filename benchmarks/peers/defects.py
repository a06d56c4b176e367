"""Finding defects beside merely decoding the strip, and a model beside `local`."""

import io
from collections.abc import Iterator
from functools import partial

from PIL import Image

import rugosity
from benchmarks.comparing import Comparison
from benchmarks.images import DATA, chosen, texture
from rugosity.drawing.pictures import encode_png


def _strip() -> bytes:
    """A 4096×256 PNG: by default AITEX fabric with its margin, where that set is present. Else a texture."""
    fabric = DATA / "aitex" / "images" / "0012_006_02.png"
    return fabric.read_bytes() if fabric.exists() and not chosen else encode_png(texture(4096)[:256])


def _decode(png: bytes) -> None:
    Image.open(io.BytesIO(png)).load()


def comparisons() -> Iterator[Comparison]:
    strip = _strip()
    find = partial(rugosity.find_defects, strip)
    yield Comparison("defects, 4096×256 PNG", find, "Pillow, decoding only", partial(_decode, strip), 1 / 4)

    tiles = [texture(2048)[top : top + 512, left : left + 512] for top in (0, 512, 1024) for left in (0, 512)]
    model, tile = rugosity.learn_defects(tiles[1:]), tiles[0]
    learned, local = (partial(rugosity.find_defects, tile, model=given) for given in (model, None))
    yield Comparison("defects by a model, 512²", learned, "`local`", local, 1 / 2)
