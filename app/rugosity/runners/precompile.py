"""Fills the kernel cache on all cores. Loading it afterward takes a second or two."""

import gc
import hashlib
import os
import select
import socket
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from importlib.metadata import version
from pathlib import Path

from rugosity.core.machine import available_cpus, available_memory
from rugosity.numerics.kernel_cache import cache_folder
from rugosity.runners.channel import Channel
from rugosity.runners.launch import LOST, Child, StartError

_MOST_COMPILERS = 6
_COMPILER_BYTES = 768 * 2**20
_PROGRESS_SECONDS = 5
# The compiler makes millions of objects that live on, and the usual 700 has them walked again and again.
_ALLOCATIONS_PER_COLLECTION = 100_000


def precompile(announce: Callable[[str], object]) -> None:
    """Only a shortcut: whatever is still missing afterward is compiled by the warm-up, on one core."""
    marker = cache_folder() / f"complete-{_build_digest()}"
    with suppress(OSError):
        marker.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(marker.parent, os.W_OK) or marker.exists():
        return
    announce("Compiling the kernels. This happens once, and takes about a minute.")
    count = max(1, min(available_cpus(), available_memory() // _COMPILER_BYTES, _MOST_COMPILERS))
    with suppress(StartError, *LOST), ExitStack() as running:
        compilers = [
            running.enter_context(closing(Child(_compile, "rugosity.operations.warm_up")))
            for _ in range(count)
        ]
        told = time.monotonic()
        for done, steps in _share_out(compilers):
            if time.monotonic() - told > _PROGRESS_SECONDS:
                announce(f"Compiling the kernels: {done} of {steps} steps are done.")
                told = time.monotonic()
        marker.touch()


def _share_out(compilers: Sequence[Child]) -> Iterator[tuple[int, int]]:
    """Gives each compiler a step whenever it is free. Yields the steps that are done, and their number."""
    for compiler in compilers:
        compiler.wait_until_ready()
        steps = compiler.channel.receive()
    waiting, done = list(range(steps)), 0
    free = list(compilers)
    busy: dict[socket.socket, Child] = {}
    while done < steps:
        while free and waiting:
            compiler = free.pop()
            compiler.channel.send(waiting.pop(0))
            busy[compiler.socket] = compiler
        for end in select.select(busy, [], [], _PROGRESS_SECONDS)[0]:
            free.append(busy.pop(end))
            free[-1].channel.receive()
            done += 1
        yield done, steps


def _compile(end: socket.socket) -> None:
    """Says how many steps there are, and runs each that it is told to."""
    from rugosity.operations.warm_up import warm_up_steps

    channel = Channel(end)
    with suppress(Exception):  # The warm-up meets the same fault, and reports it once.
        steps = warm_up_steps()
        gc.freeze()
        gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
        channel.send(len(steps))
        while True:
            channel.send(steps[channel.receive()]())


def _build_digest() -> str:
    digest = hashlib.sha256(repr((sys.version_info[:2], version("numba"), version("numpy"))).encode())
    for source in sorted(Path(__file__).parent.parent.rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:24]
