"""A broker and runner of the client's own, in a child process that ends when this one does."""

import asyncio
import io
import os
import subprocess
import sys
import weakref
from typing import IO

import msgspec

from taskcell.endpoint import Endpoint
from taskcell.errors import BrokerUnavailable

# -P keeps a json.py in the working folder from being imported.
_ARGUMENTS = ("-P", "-m", "taskcell_cli.private_broker")


class Greeting(msgspec.Struct):
    """All that the child prints: where it listens, or why it cannot."""

    address: str = ""
    token: str = ""
    error: str = ""


class PrivateBroker:
    def __init__(self, first_language: str) -> None:
        if sys.platform != "linux":
            raise BrokerUnavailable(
                "cells need Linux: run the broker from the Docker image, and give its address"
            )
        self._process = subprocess.Popen(
            [sys.executable, *_ARGUMENTS, str(os.getpid()), first_language],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            # Ctrl-C is for our caller to act on. A new session would get a CPU share of its own.
            process_group=0,
        )
        self.stop = weakref.finalize(self, _stop, self._process, os.getpid())
        self._greeting = asyncio.ensure_future(self._read_greeting())

    @property
    def has_ended(self) -> bool:
        return self._process.poll() is not None

    async def endpoint(self) -> Endpoint:
        greeting = await asyncio.shield(self._greeting)
        if greeting.error:
            raise BrokerUnavailable(greeting.error)
        return Endpoint(greeting.address, greeting.token)

    async def close(self) -> None:
        self._process.terminate()
        if not self.has_ended:
            with io.FileIO(os.pidfd_open(self._process.pid)) as ending:
                await _readable(ending)
        self.stop()

    async def _read_greeting(self) -> Greeting:
        assert self._process.stdout
        with self._process.stdout as output:
            await _readable(output)
            line = output.readline()
        if not line:
            return Greeting(error="the private broker stopped before it was ready")
        return msgspec.json.decode(line, type=Greeting)


async def _readable(file: IO[bytes]) -> None:
    """Not on a thread, as asyncio starts none once the main thread has ended, as in `atexit`."""
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(file.fileno(), ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(file.fileno())


def _stop(process: subprocess.Popen[bytes], owner: int) -> None:
    if os.getpid() == owner:  # a forked copy of us runs finalizers too
        process.terminate()
        process.wait()
