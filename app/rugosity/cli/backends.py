"""Where a command's work is done: here, in worker processes, on a server or on a cluster."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from rugosity.cli.settings import read_settings
from rugosity.cli.terminal import say
from rugosity.core.errors import InvalidOptionsError, UnavailableError, quoted
from rugosity.core.limits import Limits
from rugosity.core.machine import available_memory
from rugosity.io.formats.request import optional_module
from rugosity.library.backend import Backend
from rugosity.library.engine import Engine
from rugosity.runners.memory import default_workers, shared_memory

# Fewer files than this are finished on threads before worker processes could start.
_FILES_FOR_A_POOL = 16


@contextmanager
def _pooled(limits: Limits, workers: int) -> Iterator[Engine]:
    """In a long run, one file that crashes a decoder or passes the deadline must fail alone."""
    from rugosity.runners.pool import Pool

    # An eighth is left for the results that this process holds.
    memory = shared_memory(workers, reserved=available_memory() // 8)
    if "job_memory_bytes" not in limits.model_fields_set:
        limits = limits.model_copy(update={"job_memory_bytes": memory})
    pool = Pool(workers, limits.deadline_seconds, 1, "rugosity.operations.score.run", memory, spare=False)
    with closing(pool):
        pool.start(from_here=True)
        yield Engine(limits, workers, runner=pool)


@contextmanager
def _on_cluster(address: str, workers: int | None) -> Iterator[Engine]:
    distributed = optional_module("distributed", "cluster")
    try:
        client = distributed.Client(address, set_as_default=False)
    except (OSError, ValueError):
        raise UnavailableError(f"There is no Dask scheduler at {quoted(address)}.") from None
    with client:
        threads = workers or sum(client.nthreads().values())
        if not threads:
            say("The cluster has no worker yet. Waiting for one.")
        yield Engine(read_settings(Limits), threads or None, executor=client.get_executor(pure=False))


@contextmanager
def backend(
    server: str | None, workers: int | None = None, files: int = 1, cluster: str | None = None
) -> Iterator[Backend]:
    if server and cluster:
        raise InvalidOptionsError("Give --server or --cluster, but not both.")
    if cluster:
        with _on_cluster(cluster, workers) as engine:
            yield engine
    elif server:
        from rugosity.client import Client

        with Client(server, concurrency=workers or 8) as client:
            yield client
    elif files < _FILES_FOR_A_POOL:
        yield Engine(read_settings(Limits), workers)
    else:
        with _pooled(read_settings(Limits), workers or default_workers()) as engine:
            yield engine
