"""The two entry points of a Python cell: `preload` in the fork server, `serve` in each child."""

import _thread
import contextlib
import gc
import importlib
import io
import mimetypes
import os
import sys
from collections.abc import Sequence
from functools import partial

from ..wire import CHANNEL_FD, FromCell
from . import codec, errors, imports, program, rehearsal
from .channel import Channel
from .logs import LogSink
from .task import Outcome, Task

# Cheap to fork, and imported by most scripts that import anything.
_COMMON_MODULES = ("_strptime", "base64", "collections", "csv", "datetime", "json", "math", "re")

# Enough for the interpreter to specialise its bytecode before the pages are shared.
_REHEARSALS = 10
# Most scripts come compiled, so only a cell that has time to spare rehearses the compiler.
_SPARE_TIME_SECONDS = 0.05

_OUT_OF_MEMORY = Outcome(FromCell.ERROR, codec.encode(errors.OUT_OF_MEMORY))

# Address space to give back when there is none left for a report. Its pages are never touched.
_reserve = [bytes(4 * 1024 * 1024)]


def preload(packages: Sequence[str]) -> None:
    """Load what every cell will share."""
    for module in _COMMON_MODULES:
        importlib.import_module(module)
    for package in packages:
        imports.preload(package)
    mimetypes.knownfiles.clear()  # it would fail on the host's tables, which cells cannot read
    with io.FileIO(os.devnull) as nothing:
        for _ in range(_REHEARSALS):
            rehearsal.compile_and_run(Channel(nothing.fileno()))
            rehearsal.run(Channel(nothing.fileno()))


def serve() -> None:
    """Run tasks until the channel closes, or one leaves the cell unfit for another."""
    if numpy_random := sys.modules.get("numpy.random"):  # `random` reseeds itself in a fork
        numpy_random.seed()
    channel = Channel(CHANNEL_FD)
    rehearsal.run(channel)
    with contextlib.suppress(EOFError, ConnectionError):
        log = _get_ready(channel)
        if not channel.hears_within(_SPARE_TIME_SECONDS):
            rehearsal.compile_and_run(channel)
        while _serve_task(channel, log):
            channel.wait_for_next()
            program.renew_builtins()
            log = _get_ready(channel)


def _get_ready(channel: Channel) -> LogSink:
    log = LogSink(channel)
    vars(sys).update(stdout=log.text, stderr=log.text, __stdout__=log.text)
    channel.send(FromCell.READY)
    return log


def _serve_task(channel: Channel, log: LogSink) -> bool:
    """Returns whether the cell can take another."""
    task = Task(channel, log, channel.inbox.payload())
    outcome = _attempt(task, channel)
    log.finish()
    # A thread cannot be stopped, except by ending the process.
    reusable = bool(_reserve) and not _thread._count()
    if not reusable:
        channel.silence_other_threads()
    channel.send(*outcome)
    if task.froze_input:
        gc.unfreeze()
    return reusable


def _attempt(task: Task, channel: Channel) -> Outcome:
    try:
        return task.run(channel.inbox, partial(channel.send, FromCell.COMPILED))
    except BaseException as error:
        try:
            if errors.is_out_of_memory(error):
                _reserve.clear()
            return Outcome(FromCell.ERROR, codec.encode(errors.describe(error, task.item_index)))
        except MemoryError:
            _reserve.clear()
            return _OUT_OF_MEMORY
