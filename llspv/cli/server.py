"""The server: it hands each connection to a warm worker, and forks another whenever all are busy."""

from __future__ import annotations

import contextlib
import gc
import os
import re
import select
import signal
import socket
import sys

from .. import api
from .client import STOP
from .console import DONE, STDIN
from .launch import folder_lock
from .worker import IDLE, work

IDLE_SECONDS = 600.0


class Worker:
    def __init__(self, pid: int, channel: socket.socket) -> None:
        self.pid = pid
        self.channel = channel
        # The server keeps the client's connection too, only to learn that the client is gone.
        self.client: socket.socket | None = None

    def release_client(self) -> None:
        if self.client:
            self.client.close()
            self.client = None


class Server:
    def __init__(self, listener: socket.socket) -> None:
        self._listener = listener
        self._workers: list[Worker] = []
        self._running = True
        self._sources = _loaded_sources()
        self._stamp = _stamp(self._sources)

    def run(self, idle_seconds: float) -> None:
        while self._running:
            events = select.poll()
            events.register(self._listener, select.POLLIN)
            for worker in self._workers:
                events.register(worker.channel, select.POLLIN)
                if worker.client:
                    events.register(worker.client, select.POLLHUP)
            busy = any(worker.client for worker in self._workers)
            ready = {descriptor for descriptor, _ in events.poll(None if busy else idle_seconds * 1000)}
            self._running = bool(ready)
            for worker in self._workers[:]:
                if worker.channel.fileno() in ready or (worker.client and worker.client.fileno() in ready):
                    self._hear(worker)
            if self._running and self._listener.fileno() in ready:
                self._accept()

    def _accept(self) -> None:
        client, _ = self._listener.accept()
        if _stamp(self._sources) != self._stamp:
            # llspv was reinstalled or edited. This client does its own job; the next starts a new server.
            self._running = False
            return
        # The first idle worker, so that a serial build always meets the same warm caches.
        worker = next((worker for worker in self._workers if not worker.client), None) or self._fork(client)
        worker.client = client
        # If the worker has just died, its channel says so next.
        with contextlib.suppress(OSError):
            socket.send_fds(worker.channel, [b"c"], [client.fileno()])

    def _hear(self, worker: Worker) -> None:
        try:
            news = worker.channel.recv(1, socket.MSG_DONTWAIT)
        except BlockingIOError:
            # A worker reports before it answers its client, so this client was interrupted.
            with contextlib.suppress(ProcessLookupError):
                os.kill(worker.pid, signal.SIGTERM)
            news = b""
        except ConnectionResetError:
            news = b""
        if news == STOP:
            self._running = False
            return
        worker.release_client()
        if news != IDLE:
            worker.channel.close()
            self._workers.remove(worker)

    def _fork(self, client: socket.socket) -> Worker:
        ours, theirs = socket.socketpair()
        pid = os.fork()
        if pid == 0:
            try:
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                # With no copy of these left open, the server's death is seen by every client and worker.
                for held in (self._listener, client, ours, *(worker.channel for worker in self._workers)):
                    held.close()
                for worker in self._workers:
                    worker.release_client()
                work(theirs)
            finally:
                api.end_llvm()
                os._exit(DONE)
        theirs.close()
        self._workers.append(Worker(pid, ours))
        return self._workers[-1]


def serve() -> int:
    """Serve the listening socket on standard input until stopped, idle or out of date."""
    listener = socket.socket(fileno=os.dup(STDIN))
    os.dup2(os.open(os.devnull, os.O_RDONLY), STDIN)
    path = listener.getsockname()
    own = os.stat(path)
    try:
        # The workers inherit the loaded modules, but each needs an LLVM process of its own.
        api.warm_up()
        api.end_llvm()
        os.chdir("/")
        gc.freeze()
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        server = Server(listener)
        server.run(float(os.environ.get("LLSPV_SERVER_IDLE", IDLE_SECONDS)))
    finally:
        with contextlib.suppress(OSError), folder_lock(path):
            if os.path.samestat(own, os.stat(path)):
                os.unlink(path)
    return DONE


def _loaded_sources() -> list[str]:
    """They are looked at for each request. The compiled modules are stubs for one library, which stands for them."""
    files = {name: module.__file__ for name, module in sys.modules.items() if re.match(r"llspv(\.|__|$)", name)}
    return [path for name, path in files.items() if path and not ("." in name and path.endswith(".so"))]


def _stamp(paths: list[str]) -> list[int] | None:
    try:
        return [os.stat(path).st_ctime_ns for path in paths]
    except OSError:
        return None
