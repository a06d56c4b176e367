"""A folder of 10,000 small images through the command line, beside the bare calls on two cores."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.images import FAMILIES, lesion, texture
from benchmarks.report import Run, Table, duration, judged
from benchmarks.timing import on_cores, time_once
from tests.servers import RUGOSITY, Server

_SIDES = (40, 72, 112)
# It scores a few images to load the kernels, and then forks, so that two processes do half each. It keeps
# no result, and prints the seconds that the halves took.
_BARE_CALLS = """
import itertools, os, sys, time
import rugosity

images, *masks = ([f"{folder}/{name}" for name in sorted(os.listdir(folder))] for folder in sys.argv[1:])
pairs = list(itertools.zip_longest(images, *masks or [()]))
for image, mask in pairs[:3]:
    rugosity.score(image, mask=mask)
start, child = time.perf_counter(), os.fork()
for image, mask in pairs[bool(child) :: 2]:
    rugosity.score(image, mask=mask)
if child:
    assert not os.wait()[1]
    print(time.perf_counter() - start, flush=True)
os._exit(0)
"""
# The images, whether they have masks, the table's format, and whether a server does the work.
_CASES = {
    "PNG to CSV": ("png", False, "csv", False),
    "TIFF to Parquet": ("tif", False, "parquet", False),
    "PNG with masks to JSON Lines": ("png", True, "jsonl", False),
    "PNG to CSV, with `--server`": ("png", False, "csv", True),
}


def tables(run: Run) -> Iterator[Table]:
    count = 1000 if run.quick else 10_000
    table = Table(
        "folders", [f"{count:,} small images", "Command / bare calls", "Without either's start", "Target"]
    )
    if names := list(filter(run.wants, _CASES)):
        with tempfile.TemporaryDirectory() as name, on_cores(2), Server(folder := Path(name)) as server:
            _write_images(folder, count)
            table.rows += (_row(name, folder, server.url, 1 if run.quick else 2) for name in names)
    yield table


def _write_images(folder: Path, count: int) -> None:
    mosaics = [texture(1024, family) for family in range(FAMILIES)]
    masks = [Image.fromarray(lesion(side)) for side in _SIDES]
    for kind in ("png", "tif", "masks"):
        (folder / kind).mkdir()
    for number, (y, x) in enumerate(np.random.default_rng(0).integers(0, 900, (count, 2))):
        side = _SIDES[number % 3]
        image = Image.fromarray(mosaics[number // 3 % FAMILIES][y : y + side, x : x + side])
        for kind in ("png", "tif"):
            image.save(folder / kind / f"{number:05}.{kind}")
        masks[number % 3].save(folder / "masks" / f"{number:05}_mask.png")


def _row(name: str, folder: Path, url: str, repeats: int) -> list[str]:
    kind, masked, format, served = _CASES[name]
    flags = ["-o", f"table.{format}", "--overwrite", *["--server", url] * served]
    call = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
    bare_work: list[float] = []

    def bare_calls() -> None:
        bare_work.append(float(call([sys.executable, "-c", _BARE_CALLS, kind, *["masks"] * masked]).stdout))

    calls = (
        bare_calls,
        partial(call, [*RUGOSITY, "score", kind, *["--masks", "masks"] * masked, *flags]),
        partial(call, [*RUGOSITY, "score", f"{kind}/00000.{kind}", *flags]),
    )
    bare, command, start = np.min([[time_once(each) for each in calls] for _ in range(repeats)], axis=0)
    most = 2 if served else 1.2

    def ratio(ours: float, least: float) -> str:
        return f"{duration(ours)} / {duration(least)} = {ours / least:.2f}×"

    return [
        name,
        judged(ratio(command, bare), command <= most * bare),
        ratio(command - start, min(bare_work)),
        f"≤ {most}×",
    ]
