"""rugosity beside the fastest alternatives. Each module here offers `comparisons()`."""

from collections.abc import Iterator
from importlib import import_module

from benchmarks.comparing import compared
from benchmarks.report import Run, Table

_TABLES = {
    "measures": ("texture", "shape", "patterns", "pairwise", "geometry", "perception"),
    "operations": ("defects", "evaluation"),
}


def tables(run: Run) -> Iterator[Table]:
    for name, modules in _TABLES.items():
        jobs = (job for module in modules for job in import_module(f"{__name__}.{module}").comparisons())
        yield compared(name, jobs, run)
