"""What runs inside a worker process."""

import gc
import socket
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from numba.core import event

from rugosity.core.errors import RugosityError
from rugosity.core.limits import estimate_listener, memory_listener
from rugosity.numerics.threads import thread_limit
from rugosity.runners.allocator import return_freed_memory
from rugosity.runners.channel import Channel
from rugosity.runners.memory import SHORT_BYTES

# A job that estimates more than this must wait for one of the places that long jobs share.
SHORT_SECONDS = 0.1


class Order(NamedTuple):
    call: Callable[[], Any]
    long: bool
    threads: int
    memory: float


class NeedsRoom(Exception):  # noqa: N818 - a request to be put off, not a fault
    """A job is longer or larger than its order allows."""

    def __init__(self, memory: int = 0) -> None:
        super().__init__(memory)
        self.memory = memory


class Compiling(NamedTuple):
    """Sent as a compile begins and ends, because that time is no part of a job's."""

    begins: bool


class Bug(NamedTuple):
    """An unexpected exception, without its message, which might quote pixels or patient tags."""

    kind: str
    trace: str

    @classmethod
    def of(cls, error: BaseException) -> "Bug":
        return cls(type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))

    def as_error(self) -> RugosityError:
        """The trace travels as a note, which a log shows and a reply does not."""
        error = RugosityError(f"A bug ({self.kind}) stopped this request. Please report it.")
        error.add_note(self.trace)
        return error


def work(end: socket.socket) -> None:
    with suppress(OSError):  # When memory runs out, the kernel should take a worker and not the server.
        Path("/proc/self/oom_score_adj").write_text("1000")
    gc.freeze()  # Or each full collection would walk the libraries' objects.
    channel = Channel(end)
    event.register("numba:compile", _Compiles(channel))
    while True:
        estimates = _Estimates()
        channel.send(estimates.outcome(channel.receive()))
        gc.collect(1)  # Decoders leave cycles that hold the whole file.
        if estimates.most_bytes > SHORT_BYTES:
            return_freed_memory()  # The pool is about to lend it to another worker.


class _Compiles(event.Listener):  # type: ignore[misc]
    """numba compiles on one thread at a time, and a kernel's helpers within the kernel's own compile."""

    def __init__(self, channel: Channel) -> None:
        self._channel, self._depth = channel, 0

    def on_start(self, _: object) -> None:
        self._depth += 1
        if self._depth == 1:
            self._channel.send(Compiling(begins=True))

    def on_end(self, _: object) -> None:
        self._depth -= 1
        if not self._depth:
            self._channel.send(Compiling(begins=False))


class _Estimates:
    """Hears what one job expects to take, and stops it if that is more than its order allows."""

    most_bytes = 0

    def outcome(self, order: Order) -> object:
        def hear_seconds(seconds: float) -> None:
            if seconds > SHORT_SECONDS and not order.long:
                raise NeedsRoom(self.most_bytes)

        def hear_bytes(needed: int) -> None:
            if needed > order.memory:
                raise NeedsRoom(needed)
            self.most_bytes = max(self.most_bytes, needed)

        listening = estimate_listener.set(hear_seconds), memory_listener.set(hear_bytes)
        try:
            with thread_limit(order.threads):
                return order.call()
        except (RugosityError, NeedsRoom) as refusal:
            return refusal
        except Exception as error:
            return Bug.of(error)
        finally:  # The listeners hold the order, and with it the upload.
            estimate_listener.reset(listening[0])
            memory_listener.reset(listening[1])
