"""The time and the memory of a command, with its workers."""

import subprocess
import time
from contextlib import suppress

import psutil

from tests.servers import RUGOSITY

_SAMPLE_SECONDS = 0.2


def run_command(*arguments: object) -> float:
    """The seconds that it takes."""
    start = time.perf_counter()
    subprocess.run([*RUGOSITY, *map(str, arguments)], check=True, capture_output=True)
    return time.perf_counter() - start


def peak_megabytes(*arguments: object) -> float:
    """A page that several processes share counts once."""
    peak = 0
    with subprocess.Popen([*RUGOSITY, *map(str, arguments)], stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [parent := psutil.Process(process.pid), *parent.children(recursive=True)]
                peak = max(peak, sum(each.memory_full_info().pss for each in family))
            time.sleep(_SAMPLE_SECONDS)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return peak / 1e6
