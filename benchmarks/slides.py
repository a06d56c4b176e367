"""A slide of 60,000 × 60,000 pixels, from file to table. It needs OpenSlide and Dask."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import cache
from itertools import count, product
from pathlib import Path
from unittest.mock import patch

import imagecodecs
import numpy as np
import tifffile
from PIL import Image
from scipy import stats
from skimage import data
from skimage.feature import local_binary_pattern

import rugosity
from benchmarks import images
from benchmarks.commands import peak_megabytes, run_command
from benchmarks.peers.texture import LEVELS, scikit_image_glcm
from benchmarks.report import Run, Table, duration, judged, times, within
from benchmarks.timing import on_cores, time_once
from rugosity.operations.score.batch import record
from rugosity.operations.score.options import ScoreOptions

# As on real slides, the tiles that are scored do not line up with those that are stored.
SIDE, STORED, TILE = 60_000, 240, 224
# In pixels of level 0, both down and across. Its edges lie on those of both kinds of tile.
TISSUE = range(5 * 3360, 11 * 3360)
CORNERS = list(product(TISSUE[::TILE], repeat=2))
MEASURES = ["first_order", "glcm", "lbp"]
_PEER_TILES, _KINDS_OF_TILE = 200, 13


def tables(run: Run) -> Iterator[Table]:
    table = Table("slides", ["Job", "Measured", "Target"])
    parts = (_box, _one_core) if run.quick else (_box, _one_core, _command, _cluster)
    if parts := [part for part in parts if run.wants(part.__name__)]:
        with tempfile.TemporaryDirectory() as folder:
            write_slide(slide := Path(folder, "slide.svs"))
            table.rows += (row for part in parts for row in part(slide))
    yield table


@cache
def _stained(kind: int) -> np.ndarray:
    """Tinted, so that it has no gaps of glass."""
    if images.chosen:
        section = np.asarray(
            Image.open(images.chosen[kind * len(images.chosen) // _KINDS_OF_TILE]).convert("RGB")
        )
    else:
        section = np.roll(data.immunohistochemistry(), 37 * kind, (0, 1))
    filled = np.pad(section, ((0, STORED), (0, STORED), (0, 0)), "symmetric")[:STORED, :STORED]
    return (filled * [0.9, 0.75, 0.9]).astype(np.uint8)


def _jpeg(pixels: np.ndarray) -> bytes:
    return imagecodecs.jpeg8_encode(pixels, 70, colorspace="RGB", outcolorspace="RGB")


def write_slide(path: Path, compression: str = "jpeg", encode: Callable[[np.ndarray], bytes] = _jpeg) -> None:
    """RGB tiles at three levels, as Aperio's scanners write them. A few are encoded, and repeated."""

    @cache
    def encoded(kind: int, rows: range, columns: range) -> bytes:
        pixels = np.full((STORED, STORED, 3), 243, np.uint8)
        pixels[np.ix_(rows, columns)] = _stained(kind)[np.ix_(rows, columns)]
        return encode(pixels)

    with tifffile.TiffWriter(path) as file:
        for factor in (1, 4, 16):
            tissue = [
                range(max(0, TISSUE.start // factor - start), min(STORED, TISSUE.stop // factor - start))
                for start in range(0, SIDE // factor, STORED)
            ]
            file.write(
                (encoded(n % _KINDS_OF_TILE, *sides) for n, sides in enumerate(product(tissue, repeat=2))),
                shape=(SIDE // factor, SIDE // factor, 3),
                dtype=np.uint8,
                tile=(STORED, STORED),
                compression=compression,
                compressionargs={"outcolorspace": "RGB"} if compression == "jpeg" else None,
                photometric="rgb",
                description=f"Aperio Image Library\n{SIDE}x{SIDE}|MPP = 0.25",
                metadata=None,
            )


def _grid(side: int = TILE) -> str:
    return f"grid:width={side}:height={side}:tissue=0.5"


def _box(slide: Path) -> Iterator[list[str]]:
    places = count(TISSUE.start + 100, 1024)  # Each box decodes tiles of its own.

    def box() -> None:
        rugosity.score(slide, MEASURES, regions=[f"box:x={next(places)}:y=20000:width=512:height=512"])

    rugosity.score(np.zeros((64, 64, 3), np.uint8), MEASURES)
    box()
    yield within(
        "A 512² box, with the file open", float(np.median([time_once(box) for _ in range(15)])), 0.05
    )


def _cpu_seconds(call: Callable[[], object]) -> float:
    start = time.process_time()
    with on_cores(1):
        call()
    return time.process_time() - start


def _one_core(slide: Path) -> Iterator[list[str]]:
    import openslide

    engine, options = rugosity.Engine(threads=1), ScoreOptions(measures=MEASURES)

    def ours() -> None:
        with slide.with_suffix(".csv").open("wb") as table:
            for item in engine.score_pieces([slide], MEASURES, regions=[_grid()]):
                table.write(record(item, options, "csv"))

    def arrays() -> None:
        """It is told where the tissue is, and decodes each stored tile once."""
        with tifffile.TiffFile(slide) as file:
            page, held = file.pages.first, 0
            band, decode = np.empty((TILE + STORED, len(TISSUE), 3), np.uint8), page.decode
            for y in TISSUE[::STORED]:
                for x in range(0, len(TISSUE), STORED):
                    index = y // STORED * page.chunked[1] + TISSUE[x] // STORED
                    file.filehandle.seek(page.dataoffsets[index])
                    stored = file.filehandle.read(page.databytecounts[index])
                    band[held : held + STORED, x : x + STORED] = decode(stored, index)[0][0]
                rows, held = divmod(held + STORED, TILE)
                for top, x in product(range(0, rows * TILE, TILE), range(0, len(TISSUE), TILE)):
                    engine.score(band[top : top + TILE, x : x + TILE], MEASURES)
                band[:held] = band[rows * TILE :][:held]

    def loop() -> None:
        """It is told where the tissue is, and gives fewer features."""
        with openslide.OpenSlide(slide) as file:
            for y, x in CORNERS[:_PEER_TILES]:
                gray = np.asarray(file.read_region((x, y), 0, (TILE, TILE)).convert("L"))
                stats.describe(gray.ravel().astype(float))
                np.percentile(gray, [10, 25, 50, 75, 90])
                stats.entropy(np.bincount(gray.ravel()))
                scikit_image_glcm(gray // (256 // LEVELS))
                np.bincount(local_binary_pattern(gray, 8, 1, "uniform")[1:-1, 1:-1].astype(np.intp).ravel())

    engine.score(data.immunohistochemistry(), MEASURES)
    own, least = np.min([[_cpu_seconds(call) for call in (ours, arrays)] for _ in range(2)], axis=0)
    assert slide.with_suffix(".csv").read_bytes().count(b"\n") == len(CORNERS)
    peer = _cpu_seconds(loop) * len(CORNERS) / _PEER_TILES
    yield [f"All {len(CORNERS):,} tissue tiles to a table, CPU time on one core", duration(own), ""]
    yield [
        "… over decoding them and scoring the arrays",
        judged(f"{own / least:.2f}×", own <= 1.2 * least),
        "≤ 1.2×",
    ]
    yield [
        "An OpenSlide and scikit-image loop, over that",
        judged(times(peer / own), peer >= 5 * own),
        "≥ 5×",
    ]


def _arguments(output: Path, *arguments: object, side: int = TILE) -> list[object]:
    flags = [*(f"-m{name}" for name in MEASURES), "--region", _grid(side), "--overwrite", "-o", output]
    return ["score", *arguments, *flags]


def _score(output: Path, *arguments: object) -> float:
    return run_command(*_arguments(output, *arguments))


def _command(slide: Path) -> Iterator[list[str]]:
    with on_cores(1):
        one = _score(slide.with_suffix(".csv"), slide, "--workers=1")
    with on_cores(2):
        two = _score(slide.with_suffix(".csv"), slide, "--workers=2")
    yield ["`rugosity score` on one core and on two, with its start", f"{duration(one)}, {duration(two)}", ""]
    yield ["… one over two", judged(times(one / two), one >= 1.7 * two), "≥ 1.7×"]
    usual, tenfold = (
        peak_megabytes(*_arguments(slide.with_suffix(".csv"), slide, "--workers=2", side=side))
        for side in (TILE, 70)
    )
    yield ["Memory of all its processes", judged(f"{usual:.0f} MB", usual < 1000), "< 1,000 MB"]
    yield ["… with ten times the tiles", judged(f"{tenfold:.0f} MB", tenfold <= 1.05 * usual), "no more"]


def _cluster(slide: Path) -> Iterator[list[str]]:
    from distributed import LocalCluster

    (folder := slide.with_name("images")).mkdir()
    local, remote = slide.with_name("local.csv"), slide.with_name("remote.csv")
    for number in range(1000):
        (folder / f"{number}.jpg").write_bytes(_jpeg(np.roll(_stained(number % _KINDS_OF_TILE), number, 0)))
    here = _score(local, folder, slide, "--workers=2")
    with (
        patch.dict(os.environ),  # Dask sets variables that would slow every later command.
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            worker_dashboard_address=None,
        ) as cluster,
    ):
        first, later = (
            _score(remote, folder, slide, "--cluster", cluster.scheduler_address) for _ in range(2)
        )
    assert remote.read_bytes() == local.read_bytes()
    for name, there in (
        ("With 1,000 images, two new Dask workers / two local ones", first),
        ("… when the Dask workers have scored before", later),
    ):
        figure = f"{duration(there)} / {duration(here)} = {there / here:.2f}×"
        yield [name, judged(figure, there <= 1.2 * here), "≤ 1.2×"]
