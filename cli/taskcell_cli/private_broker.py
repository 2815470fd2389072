"""The process that `taskcell.private` starts.

Its arguments are the pid to end with, and the language of the first task.
"""

import asyncio
import os
import secrets
import signal
import sys
from pathlib import Path

import msgspec
import uvloop

from taskcell import TaskcellError
from taskcell.messages import LANGUAGES
from taskcell.private import Greeting
from taskcell_broker.config import Ceilings, Config, mint_token
from taskcell_cli.json_log import log_json_lines
from taskcell_cli.tuning import keep_freed_buffers, loading
from taskcell_runner.runner import Runner, RunnerSettings


async def _serve(parent: int, first_language: str) -> None:
    # An abstract socket leaves no file behind after SIGKILL. Others can dial it, hence the token.
    greeting = Greeting(f"unix-abstract:taskcell-{secrets.token_hex(16)}", mint_token())
    node_modules = os.environ.get("TASKCELL_NODE_MODULES")
    try:
        config = Config.for_own_user(greeting.token, None)
        runner = Runner(RunnerSettings(node_modules=Path(node_modules) if node_modules else None))
    except TaskcellError as error:
        _greet(Greeting(error=str(error)))
        return
    # The first cell starts while gRPC is being imported.
    await runner.start_cells(LANGUAGES.get(first_language), Ceilings().memory_mib)
    with loading():
        from taskcell_broker.broker import Broker
        from taskcell_broker.server import Server
        from taskcell_cli.embedded import embed
    server = Server(Broker(config))
    embed(runner, server.broker)
    server.listen(greeting.address)
    await server.grpc.start()
    try:
        if unwanted := _watch(parent):
            _greet(greeting)
            await unwanted.wait()
    finally:
        server.broker.abandon()
        await runner.close()


def _watch(parent: int) -> asyncio.Event | None:
    """Set once the parent asks us to stop, or dies. None if it has died already."""
    loop, unwanted = asyncio.get_running_loop(), asyncio.Event()
    try:
        pidfd = os.pidfd_open(parent)
    except ProcessLookupError:
        return None

    def stop() -> None:
        loop.remove_reader(pidfd)
        unwanted.set()

    loop.add_reader(pidfd, stop)
    loop.add_signal_handler(signal.SIGTERM, stop)
    return unwanted if os.getppid() == parent else None


def _greet(greeting: Greeting) -> None:
    os.write(1, msgspec.json.encode(greeting) + b"\n")


async def _main() -> None:
    await _serve(int(sys.argv[1]), sys.argv[2])
    os._exit(0)  # the parent waits for us, and has no use for a tidy shutdown of gRPC


if __name__ == "__main__":
    keep_freed_buffers()
    log_json_lines("warning")
    uvloop.run(_main())
