"""Starts a function in a new process, joined to this one by a socket.

multiprocessing is not used: its helpers import from the working folder, and its fork server is reached by a
path in the temporary folder, which can be too long or be cleaned away.
"""

import importlib
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

from rugosity.runners.channel import Channel

# What a read or a write raises when the other process has gone.
LOST = (EOFError, OSError, pickle.UnpicklingError)
_BOOT = f"import sys; sys.path[:] = sys.argv[5:]; from {__name__} import enter; enter(*sys.argv[1:5])"
# A first start may have to compile every kernel on one core.
_START_SECONDS = 900


class StartError(Exception):
    """Says why a process did not start."""


class Child:
    """A process that imports `preload` and then calls `function` with its end of the socket."""

    def __init__(
        self, function: Callable[[socket.socket], None], preload: str, *, copy: bool = False
    ) -> None:
        """It is a new interpreter, or a `copy` of this one."""
        self.socket, theirs = socket.socketpair()
        self.channel = Channel(self.socket)
        arguments = [function.__module__, function.__name__, preload, str(theirs.fileno())]
        with theirs:
            self._process = _Copy(arguments, self.socket) if copy else _interpreter(arguments, theirs)
        self.pid = self._process.pid

    def wait_until_ready(self) -> None:
        self.channel.set_timeout(_START_SECONDS)
        try:
            reason = self.channel.receive()
        except TimeoutError:
            reason = f"it was not ready within {_START_SECONDS} s"
        except LOST:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(1)
            status = self._process.returncode or 0
            reason = f"it was ended by signal {-status}" if status < 0 else f"it ended with status {status}"
        if reason:
            self.close()
            raise StartError(reason)
        self.channel.set_timeout(None)

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        self.kill()
        self.channel.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(5)


def _interpreter(arguments: list[str], theirs: socket.socket) -> "subprocess.Popen[bytes]":
    # -P keeps the working folder off the path, as does leaving out its relative entries.
    command = [sys.executable, "-P", "-c", _BOOT, *arguments, *filter(os.path.isabs, sys.path)]
    return subprocess.Popen(
        command, stdin=_lifeline()[0], stdout=subprocess.DEVNULL, process_group=0, **_passing(theirs)
    )


class _Copy:
    """A fork of this process, with the surroundings of `_interpreter` and as much of `Popen` as is used."""

    returncode: int | None = None

    def __init__(self, arguments: list[str], ours: socket.socket) -> None:
        followed, held = _lifeline()
        self.pid = os.fork()
        if self.pid:
            return
        try:
            os.setpgid(0, 0)
            os.dup2(followed, 0)
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            os.close(held)
            os.close(ours.detach())
            enter(*arguments)
        finally:
            os._exit(1)

    def kill(self) -> None:
        if self.returncode is None:
            os.kill(self.pid, signal.SIGKILL)

    def wait(self, _seconds: float) -> None:
        """It has been killed, or has closed its socket, which it does only as it ends."""
        if self.returncode is None:
            self.returncode = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])


def enter(module: str, function: str, preload: str, handle: str) -> None:
    """The first call in a child."""
    # A terminal or a service manager signals every process, and it is for the parent to finish the work.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)
    follow_parent()
    end = socket.socket(fileno=int(handle))
    end.setblocking(True)
    try:
        importlib.import_module(preload)
        main = getattr(importlib.import_module(module), function)
    except Exception as error:  # No image has been seen, so the message is safe to repeat.
        end.sendall(pickle.dumps(f"{type(error).__name__}: {error}"))
        return
    with suppress(*LOST):
        end.sendall(pickle.dumps(None))
        main(end)


def follow_parent() -> None:
    """End when the process that holds the lifeline does, even in the middle of a kernel."""

    lifeline = _inherited_lifeline()

    def wait() -> None:
        os.read(lifeline, 1)
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


@cache
def _lifeline() -> tuple[int, int]:
    """A pipe to which nothing is written. Only this process holds the second end, until it exits."""
    return os.pipe()


@cache
def _inherited_lifeline() -> int:
    """Moved off standard input, where on Windows a pending read blocks the loading of libraries."""
    lifeline = os.dup(0)
    with open(os.devnull) as nothing:  # noqa: PTH123
        os.dup2(nothing.fileno(), 0)
    return lifeline


def _passing(end: socket.socket) -> dict[str, Any]:
    if sys.platform == "win32":
        end.set_inheritable(True)
        return {"startupinfo": subprocess.STARTUPINFO(lpAttributeList={"handle_list": [end.fileno()]})}
    return {"pass_fds": [end.fileno()]}
