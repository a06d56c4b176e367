"""Features of each cell of a label image: beside Nyxus, and for 100,000 cells from file to table."""

import tempfile
import time
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import tifffile

import rugosity
from benchmarks.commands import peak_megabytes, run_command
from benchmarks.comparing import Comparison, compared
from benchmarks.images import DATA
from benchmarks.peers.shape import OUTLINE, regionprops
from benchmarks.peers.texture import FAMILIES, LEVELS
from benchmarks.report import Run, Table, duration, judged
from benchmarks.timing import on_cores
from rugosity import synthetic

_NUCLEI = DATA / "lab" / "nuclei_labels"
_NYXUS_GROUPS = {name: f"*ALL_{name.upper()}*" for name in FAMILIES} | {"first_order": "*ALL_INTENSITY*"}
_CHANNELS = 5


def tables(run: Run) -> Iterator[Table]:
    yield compared("cells", _comparisons(), run)
    table = Table("many cells", ["Table", "Command", "Memory", "Writing / measuring", "Target"])
    if run.wants("many cells"):
        with tempfile.TemporaryDirectory() as folder:
            table.rows += _many_cells(Path(folder), 10_000 if run.quick else 100_000)
    yield table


def _tiled(cells: int) -> tuple[np.ndarray, np.ndarray]:
    """A field of nuclei, repeated until it has so many. Each copy has labels of its own."""
    if _NUCLEI.exists():
        image, labels = (tifffile.imread(_NUCLEI / name) for name in ("img2d.tif", "mask2d.tif"))
    else:
        image, labels = synthetic.cells(512, 125)
    kinds, numbers = np.unique(labels, return_inverse=True)
    numbers, each = numbers.astype(np.uint32), np.uint32(len(kinds) - 1)
    copies = -(-cells // int(each))
    down = max(count for count in range(1, int(copies**0.5) + 1) if not copies % count)
    fields = np.arange(copies, dtype=np.uint32).reshape(down, -1)
    labels = np.block([[(numbers + field * each) * (numbers > 0) for field in row] for row in fields])
    return np.tile(image, fields.shape), labels


def _comparisons() -> Iterator[Comparison]:
    image, labels = _tiled(2000)
    ours = partial(rugosity.score, image, mask=labels, regions=["labels"])
    if find_spec("nyxus"):
        from nyxus import Nyxus

        for names in (*((name,) for name in _NYXUS_GROUPS), FAMILIES):
            groups = [_NYXUS_GROUPS[name] for name in names]

            def peer(groups: list[str] = groups) -> object:
                """Its settings are global, so each call makes its own."""
                nyxus = Nyxus(groups, n_feature_calc_threads=1, coarse_gray_depth=-LEVELS)
                return nyxus.featurize(image, labels)

            name, target = ("The six families", 6) if names is FAMILIES else (names[0], 3)
            yield Comparison(name, partial(ours, list(names)), "Nyxus", peer, target)
    yield Comparison(
        "shape, six outputs", partial(ours, [OUTLINE]), "regionprops", partial(regionprops, labels), 2
    )


def _many_cells(folder: Path, cells: int) -> Iterator[list[str]]:
    """Writing is what the command takes on one core beyond measuring the same files and keeping nothing."""
    pixels, labels = _tiled(cells)
    image, mask = folder / "cells.ome.tif", folder / "cells_mask.tif"
    tifffile.imwrite(mask, labels, compression="zlib", tile=(512, 512))
    channels = (np.roll(pixels, 3 * channel, axis=1) for channel in range(_CHANNELS))
    shape = (_CHANNELS, *pixels.shape)
    tifffile.imwrite(image, channels, shape=shape, dtype=pixels.dtype, bigtiff=True, metadata={"axes": "CYX"})
    del pixels, labels

    engine, start = rugosity.Engine(threads=1), time.perf_counter()
    with on_cores(1):
        pieces = engine.score_pieces([image], FAMILIES, masks=[mask], regions=["labels"], channel="each")
        rows = sum(len(item.result.regions) for item in pieces)
    measuring = time.perf_counter() - start
    assert rows == cells

    for format, name in (("csv", "CSV"), ("parquet", "Parquet")):
        command = ["score", image, "--mask", mask, "--region=labels", "--channel=each", "--overwrite"]
        command += [*(f"-m{family}" for family in FAMILIES), "-o", folder / f"table.{format}"]
        with on_cores(1):
            writing = run_command(*command, "--workers=1") - measuring
        with on_cores(2):
            seconds, memory = run_command(*command), peak_megabytes(*command)
        yield [
            name,
            duration(seconds),
            judged(f"{memory:.0f} MB", memory < 1000),
            judged(f"{duration(writing)} / {duration(measuring)}", writing < measuring),
            "< 1,000 MB, and less writing",
        ]
