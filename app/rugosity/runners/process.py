"""The pool's handle on one worker process."""

import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress

from rugosity.runners.channel import Channel
from rugosity.runners.launch import LOST, Child
from rugosity.runners.worker import SHORT_SECONDS, Compiling, NeedsRoom, Order

# Estimates cannot foresee a slow codec or a file of ten thousand pages.
_OVERRUN_SECONDS = 5 * SHORT_SECONDS
_COMPILE_SECONDS = 900


class WorkerLostError(Exception):
    """The process ended, or was ended."""


class WorkerProcess:
    def __init__(self, pid: int, channel: Channel, origin: Child) -> None:
        """`origin` is the process itself, or the fork server that made it."""
        self.pid, self._channel, self.origin = pid, channel, origin
        self._child = origin if origin.pid == pid else None
        self.killed = False

    def is_alive(self) -> bool:
        """Asks the socket, because a worker outlives the fork server that would know."""
        return not self.killed and self._channel.is_open()

    def run(self, order: Order, seconds: float, may_run_long: Callable[[], bool]) -> object:
        """The job's outcome. Raises TimeoutError past the deadline.

        A short job that overruns is asked about, and stopped with NeedsRoom if it may not go on.
        """
        self._channel.set_timeout(seconds)
        try:
            self._channel.send(order)
            if not order.long and seconds > _OVERRUN_SECONDS and not self._channel.wait(_OVERRUN_SECONDS):
                if not may_run_long():
                    self.kill()
                    return NeedsRoom()
                seconds -= _OVERRUN_SECONDS
            return self._outcome(seconds)
        except TimeoutError:
            self.kill()
            raise
        except LOST as error:
            raise WorkerLostError from error

    def _outcome(self, seconds: float) -> object:
        """The clock stands still while the worker compiles."""
        while seconds > 0:
            self._channel.set_timeout(seconds)
            since = time.monotonic()
            if not isinstance(message := self._channel.receive(), Compiling):
                return message
            seconds -= time.monotonic() - since
            self._channel.set_timeout(_COMPILE_SECONDS)
            self._channel.receive()
        raise TimeoutError

    def kill(self) -> None:
        self.killed = True
        if self._child:
            self._child.kill()
        else:
            with suppress(OSError):
                os.kill(self.pid, signal.SIGKILL)

    def close(self) -> None:
        if self.is_alive():
            self.kill()
        self._channel.close()
        if self._child:
            self._child.close()
