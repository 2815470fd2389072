"""`taskcell runner`: runs tasks for a broker on another host."""

import asyncio
import gc
from functools import partial
from pathlib import Path

import click
import uvloop

from taskcell.endpoint import Endpoint
from taskcell_broker.config import Ceilings
from taskcell_cli.json_log import log, log_json_lines
from taskcell_cli.service import StopSignals, lifetime_options, runner_options
from taskcell_cli.tuning import keep_freed_buffers
from taskcell_runner.link import Link
from taskcell_runner.runner import Runner, RunnerSettings


@click.command("runner")
@click.option("--broker", metavar="ADDR", envvar="TASKCELL_BROKER", show_envvar=True, required=True)
@runner_options
@lifetime_options
def command(
    broker: str,
    slots: int | None,
    memory_budget: int | None,
    node_modules: Path | None,
    drain_seconds: float,
    log_level: str,
) -> None:
    """Dial a broker with a runner token, and run its tasks here.

    \b
      TASKCELL_TOKEN=tc_... taskcell runner --broker broker.example.com:7411
    """
    log_json_lines(log_level)
    settings = RunnerSettings(slots=slots, memory_mib=memory_budget, node_modules=node_modules)
    keep_freed_buffers()
    uvloop.run(_serve(broker, settings, drain_seconds))


async def _serve(broker: str, settings: RunnerSettings, drain_seconds: float) -> None:
    signals, runner = StopSignals(), Runner(settings)
    runner.warm_up(Ceilings().memory_mib)
    link = Link(runner, partial(Endpoint.resolve, broker, None, None, for_runner=True))
    serving = asyncio.create_task(link.serve())

    async def drain() -> None:
        link.drain()
        await asyncio.shield(serving)

    stopping = asyncio.create_task(signals.then_drain(drain, drain_seconds))
    gc.freeze()
    try:
        done, _ = await asyncio.wait((serving, stopping), return_when="FIRST_COMPLETED")
        done.pop().result()
    finally:
        # Hanging up first lets the broker rerun what is left, instead of hearing it cancelled.
        serving.cancel()
        stopping.cancel()
        await asyncio.wait((serving, stopping))
        await runner.close()
    log.info("stopped")
