"""A task of our own, which takes a new cell's page faults while nobody is waiting."""

import io
import sys

from ..wire import HEADER
from .channel import Channel, Inbox
from .logs import LogSink
from .task import Task

_FRAMES = (
    b'return [{"json": {"n": i["json"].get("n", 0) + 1}} for i in _items]',
    b'{"variables":{}}',
    b'[{"json":{"n":1}}]',
)
_compiled = bytearray()

# Each script takes the place of `__main__`, whose globals the fork server still runs in.
_fork_server = sys.modules["__main__"]


def compile_and_run(channel: Channel) -> None:
    _compiled.clear()
    _perform(channel, b'{"mode":"allItems","packages":{}}', *_FRAMES)


def run(channel: Channel) -> None:
    """What `compile_and_run` has compiled."""
    settings = b'{"mode":"allItems","packages":{},"isCompiled":true}'
    _perform(channel, settings, bytes(_compiled), *_FRAMES)


def _perform(channel: Channel, settings: bytes, *frames: bytes) -> None:
    sent = b"".join([HEADER.pack(len(payload), 0, 0) + payload for payload in frames])
    Task(channel, LogSink(channel), settings).run(Inbox(io.BytesIO(sent)), _compiled.extend)
    sys.modules["__main__"] = _fork_server
