"""What the long-running commands share: their options and their signals."""

import asyncio
import signal
from collections.abc import Awaitable, Callable
from pathlib import Path

import anyio
import click

from taskcell_cli.json_log import log
from taskcell_cli.options import together

runner_options = together(
    click.option(
        "--slots",
        type=click.IntRange(1, 100_000),
        metavar="N",
        help="Tasks that the runner runs at once.  [default: 4 per core, at least 16]",
    ),
    click.option(
        "--memory-budget",
        type=click.IntRange(16, 2**32 - 1),
        metavar="MIB",
        help="What their memory limits may add up to.  [default: 2/3 of the machine's]",
    ),
    click.option(
        "--node-modules",
        type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
        envvar="TASKCELL_NODE_MODULES",
        help="The folder that holds the npm packages that tenants are allowed.",
    ),
)
lifetime_options = together(
    click.option(
        "--drain-seconds",
        type=click.FloatRange(0),
        default=70,
        show_default=True,
        metavar="S",
        help="How long SIGTERM lets tasks finish. A second signal ends them at once.",
    ),
    click.option(
        "--log-level",
        type=click.Choice(["debug", "info", "warning"]),
        default="info",
        help="debug adds a line for every task.",
    ),
)


class StopSignals:
    """The first SIGTERM or SIGINT asks for a drain, and the second cuts it short."""

    def __init__(self) -> None:
        self._received = asyncio.Semaphore(0)
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, self._received.release)

    async def then_drain(self, drain: Callable[[], Awaitable[None]], seconds: float) -> None:
        await self._received.acquire()
        log.info("draining")

        async def cut_short() -> None:
            await self._received.acquire()
            either.cancel_scope.cancel()

        async with anyio.create_task_group() as either:
            either.cancel_scope.deadline = anyio.current_time() + seconds
            either.start_soon(cut_short)
            await drain()
            either.cancel_scope.cancel()
