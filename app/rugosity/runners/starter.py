"""Where workers come from: a fork of one warm process, or a new interpreter where forking is unsafe."""

import gc
import os
import signal
import socket
import threading
from contextlib import suppress

from rugosity.numerics.forks import CAN_FORK
from rugosity.runners.channel import Channel
from rugosity.runners.launch import LOST, Child, StartError, follow_parent
from rugosity.runners.process import WorkerProcess
from rugosity.runners.worker import work

_FORK_SECONDS = 10


class Starter:
    def __init__(self, preload: str) -> None:
        self._preload = preload
        self._fork_server: Child | None = None
        self._forking = threading.Lock()
        self._starting: set[Child] = set()
        self._closed = False
        self._first: Child | None = None

    def fork_from_here(self) -> None:
        """Make the first fork server a copy of this process, unless a thread might hold a lock in it."""
        if CAN_FORK and threading.active_count() == 1:
            self._first = Child(_fork_on_request, self._preload, copy=True)

    def start_worker(self) -> WorkerProcess:
        """Raises StartError."""
        try:
            if not CAN_FORK:
                child = self._when_ready(Child(work, self._preload))
                return WorkerProcess(child.pid, child.channel, child)
            with self._forking:
                if self._fork_server:
                    with suppress(*LOST):  # It may have died since it was last asked.
                        return self._fork(self._fork_server)
                    self._fork_server.close()
                    self._fork_server = None
                first, self._first = self._first, None
                self._fork_server = self._when_ready(first or Child(_fork_on_request, self._preload))
                return self._fork(self._fork_server)
        except LOST as error:
            raise StartError(f"{type(error).__name__}: {error}") from None

    def is_outdated(self, worker: WorkerProcess) -> bool:
        """Whether its fork server has a successor. It would keep a second copy of every kernel in memory."""
        return self._fork_server not in (None, worker.origin)

    def close(self) -> None:
        self._closed = True
        for child in (self._first, *self._starting, self._fork_server):
            if child:
                child.kill()
        with self._forking:
            for child in filter(None, (self._first, self._fork_server)):
                child.close()

    def _when_ready(self, child: Child) -> Child:
        self._starting.add(child)
        try:
            if self._closed:
                child.kill()
            child.wait_until_ready()
        finally:
            self._starting.remove(child)
        return child

    def _fork(self, server: Child) -> WorkerProcess:
        ours, theirs = socket.socketpair()
        channel = Channel(ours)
        channel.set_timeout(_FORK_SECONDS)
        try:
            with theirs:
                socket.send_fds(server.socket, [b"."], [theirs.fileno()])
            return WorkerProcess(channel.receive(), channel, server)
        except LOST:
            channel.close()
            raise


def _fork_on_request(requests: socket.socket) -> None:
    """Forks a worker for each socket that it is sent."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The system reaps them.
    gc.freeze()  # Keeps the collector from touching, and so copying, the pages that the workers share.
    while handles := socket.recv_fds(requests, 1, 1)[1]:
        with socket.socket(fileno=handles[0]) as end:
            if os.fork():
                continue
            try:
                requests.close()
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                follow_parent()
                Channel(end).send(os.getpid())
                work(end)
            finally:
                os._exit(1)
