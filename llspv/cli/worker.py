"""A worker of the server: it runs one request at a time, as if it were the client's own process."""

from __future__ import annotations

import contextlib
import marshal
import os
import socket
import tempfile

from .. import api
from . import batch, command  # noqa: F401  Loaded once, before the server forks.
from .client import LENGTH_BYTES, READY, RUN, STOP
from .console import BUG, STDERR, STDIN, STDOUT, interrupt_on_termination

IDLE = b"i"
_RETIRING = b"x"
_STREAMS = (STDIN, STDOUT, STDERR)


def work(channel: socket.socket) -> None:
    """Serve the connections that come over `channel`, until the server goes or a request meets a bug."""
    interrupt_on_termination()
    api.warm_up()
    surroundings = Surroundings()
    while descriptors := socket.recv_fds(channel, 1, 1)[1]:
        with socket.socket(fileno=descriptors[0]) as client:
            client.send(READY)
            kind, descriptors, _, _ = socket.recv_fds(client, 1, len(_STREAMS) + 1)
            if kind != RUN:
                channel.send(STOP if kind == STOP else IDLE)
                continue
            size = int.from_bytes(client.recv(LENGTH_BYTES, socket.MSG_WAITALL))
            arguments, environment, umask = marshal.loads(client.recv(size, socket.MSG_WAITALL))
            surroundings.enter(descriptors, environment, umask)
            status = command.run([os.fsdecode(argument) for argument in arguments])
            surroundings.leave()
            # A job that outlives the server still answers its client.
            with contextlib.suppress(BrokenPipeError):
                channel.send(_RETIRING if status == BUG else IDLE)
            client.send(bytes([status]))


class Surroundings:
    """Takes on a client's streams, folder, environment and umask."""

    def __init__(self) -> None:
        self._nowhere = os.open(os.devnull, os.O_RDWR)
        self._environment: dict[bytes, bytes] = {}

    def enter(self, descriptors: list[int], environment: dict[bytes, bytes], umask: int) -> None:
        *streams, folder = descriptors
        for stream, number in zip(streams, _STREAMS, strict=True):
            os.dup2(stream, number)
        os.fchdir(folder)
        for descriptor in descriptors:
            os.close(descriptor)
        os.umask(umask)
        if environment != self._environment:
            self._environment = environment
            os.environb.clear()
            os.environb.update(environment)
            # tempfile remembers the TMPDIR that it saw first.
            tempfile.tempdir = None

    def leave(self) -> None:
        for number in _STREAMS:
            os.dup2(self._nowhere, number)
        os.chdir("/")
