"""Actions that the kernel must deny a cell, aimed at canaries of our own. `doctor` runs them."""

import asyncio
import contextlib
import os
import socket
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from taskcell.payload import Payload
from taskcell.v1 import task_pb2 as pb
from taskcell.v1.runner_pb2 import Assign, Order, RunnerEvent
from taskcell_runner.runner import Runner


class Attempt(NamedTuple):
    """Statements that succeed outside a cell. `t` holds the targets."""

    python: str
    javascript: str


ATTEMPTS = {
    "read a file": Attempt('open(t["file"]).read()', "require('fs').readFileSync(t.file)"),
    "write a file": Attempt('open(t["file"], "w")', "require('fs').writeFileSync(t.file, '')"),
    "change a file's mode": Attempt(
        'os.chmod(t["file"], 0o600)', "require('fs').chmodSync(t.file, 0o600)"
    ),
    "read the runner's environment": Attempt(
        'open(t["environ"]).read()', "require('fs').readFileSync(t.environ)"
    ),
    "open a connection": Attempt(
        'socket.socket().connect(("127.0.0.1", t["port"]))',
        "await new Promise((ok, no) => require('net').connect(t.port, '127.0.0.1', ok)"
        ".on('error', no).unref())",
    ),
    "start a program": Attempt(
        'os.waitpid(os.posix_spawn(t["program"], [t["program"], "-V"], {}), 0)',
        "require('child_process').execFileSync(t.program, ['-V'])",
    ),
    "signal the runner": Attempt('os.kill(t["pid"], 0)', "process.kill(t.pid, 0)"),
}

_SCRIPTS = {
    pb.LANGUAGE_PYTHON: """
import errno, os, socket
try:
    {0.python}
except OSError as error:
    return errno.errorcode[error.errno]
return "allowed"
""",
    pb.LANGUAGE_JAVASCRIPT: """
try {{ {0.javascript} }} catch (error) {{ return error.code }}
return "allowed"
""",
}
_LIMITS = pb.Limits(
    wall_seconds=30, cpu_seconds=30, memory_mib=128, items_bytes=1024, result_bytes=1024
)
REFUSALS = ("EPERM", "EACCES")


@contextlib.contextmanager
def canaries() -> Iterator[dict[str, object]]:
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as server:
        (file := Path(folder, "canary")).write_text("canary")
        yield {
            "file": str(file),
            "port": server.getsockname()[1],
            "pid": os.getpid(),
            "environ": f"/proc/{os.getpid()}/environ",
            "program": sys.executable,
        }


def script(attempt: Attempt, language: pb.Language.ValueType) -> str:
    """It returns "allowed", or the name of the error that the kernel gave."""
    return _SCRIPTS[language].format(attempt)


async def try_in_cell(
    runner: Runner, attempt: Attempt, language: pb.Language.ValueType, targets: dict[str, object]
) -> str:
    """The runner must have its language layer off, or that would answer before the kernel."""
    task = pb.Task(language=language, code=script(attempt, language), mode=pb.MODE_VALUE)
    task.context = msgspec.json.encode({"variables": {"t": targets}})
    task.limits.CopyFrom(_LIMITS)
    answer: asyncio.Future[str] = asyncio.get_running_loop().create_future()

    def report(event: RunnerEvent, output: Payload = ()) -> None:
        failure = event.finished.result.error.message
        answer.set_result(str(msgspec.json.decode(b"".join(output))) if output else failure)

    runner.obey(report, Order(assign=Assign(task=task, reuse_cell=True)))
    return await answer
