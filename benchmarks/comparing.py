"""Our call beside a peer's, and the table of such comparisons."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib.util import find_spec

import numpy as np

from benchmarks.report import Run, Table, duration, judged, times
from benchmarks.timing import SLOW_SECONDS, best_time, best_times, on_cores
from rugosity.operations.maps.options import FeatureMap
from rugosity.operations.score.results import ScoreResult

# These need another Python, a compiler or older libraries than ours, so they are no dependencies.
OPTIONAL_PEERS = ("nyxus", "pictologics", "radiomics", "visual_clutter")
# Its threads start when it is imported, and `on_cores` would not hold them.
os.environ["PICTOLOGICS_NUM_THREADS"] = "1"


@dataclass(frozen=True)
class Comparison:
    """It meets its target when peer time / our time is at least `target`. 0 is no target."""

    name: str
    ours: Callable[[], object]
    peer_name: str
    peer: Callable[[], object]
    target: float
    threads: int = 1
    slow: bool = False
    """The peer takes many seconds, so a quick run leaves it out."""


def missing_peers() -> list[str]:
    return [name for name in OPTIONAL_PEERS if not find_spec(name)]


def require_values(result: object) -> None:
    """A measure that declines its input would be timed at doing nothing."""
    if isinstance(result, ScoreResult):
        assert any(value is not None for row in result.regions for value in row.features.values())
    elif isinstance(result, FeatureMap):
        assert not np.isnan(result.values).all()


def compared(name: str, comparisons: Iterable[Comparison], run: Run) -> Table:
    table = Table(name, ["Job", "Ours", "Peer", "Its time", "Ratio", "Target"])
    slow_peers: dict[Callable[[], object], float] = {}
    for job in comparisons:
        if not run.wants(job.name) or (run.quick and job.slow):
            continue
        with on_cores(job.threads):
            require_values(job.ours())
            if job.peer in slow_peers:
                ours, peer = best_time(job.ours, run.budget(0.3)), slow_peers[job.peer]
            else:
                ours, peer = best_times(job.ours, job.peer, budget=run.budget(0.3))
        if peer > SLOW_SECONDS:
            slow_peers[job.peer] = peer
        ratio = judged(times(peer / ours), peer / ours >= job.target)
        label = job.name if job.threads == 1 else f"{job.name}, {job.threads} cores"
        target = f"≥ {job.target:,.4g}×" if job.target else ""
        table.rows.append([label, duration(ours), job.peer_name, duration(peer), ratio, target])
    return table
