"""rugosity beside the fastest alternatives. Each module here offers `comparisons()`."""

import importlib
import pkgutil
from collections.abc import Iterator

from benchmarks.comparing import compared
from benchmarks.report import Run, Table


def tables(run: Run) -> Iterator[Table]:
    modules = [importlib.import_module(f"{__name__}.{each.name}") for each in pkgutil.iter_modules(__path__)]
    yield compared("peers", (job for module in modules for job in module.comparisons()), run)
