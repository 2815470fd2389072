"""`taskcell n8n-runner`: takes the place of a real n8n's task runners."""

import asyncio
import contextlib
import dataclasses
import gc
import os

import click
import uvloop

from taskcell import AsyncClient
from taskcell_cli.json_log import log, log_json_lines
from taskcell_cli.options import broker_option
from taskcell_cli.service import StopSignals
from taskcell_engine.n8n_runner import packages
from taskcell_engine.n8n_runner.connection import Connection
from taskcell_engine.n8n_runner.health import answering_probes
from taskcell_engine.n8n_runner.performer import Performer
from taskcell_engine.n8n_runner.settings import MEMORY_VARIABLE, SECRET_VARIABLES, Settings
from taskcell_engine.n8n_runner.variables import Variables


@click.command("n8n-runner")
@broker_option
@click.option(
    "--memory",
    type=click.IntRange(16, 2**32 - 1),
    metavar="MIB",
    help=f"What each script may use.  [default: {MEMORY_VARIABLE}, or the broker's limit]",
)
def command(broker: str | None, memory: int | None) -> None:
    """Run a real n8n's JavaScript and Python in cells.

    It reads the N8N_RUNNERS_* variables that n8n's own runners do. Give n8n the same token, and
    N8N_RUNNERS_MODE=external.

    \b
      N8N_RUNNERS_AUTH_TOKEN=... N8N_RUNNERS_TASK_BROKER_URI=http://n8n:5679 taskcell n8n-runner
    """
    given = Variables(os.environ)
    settings = Settings.read(given)
    settings = dataclasses.replace(settings, memory_mib=memory or settings.memory_mib)
    log_json_lines(settings.log_level)
    # A private broker inherits the environment.
    for name in SECRET_VARIABLES:
        os.environ.pop(name, None)
    if not broker:
        os.environ.update(packages.broker_variables(given))
    elif ignored := list(filter(given.text, (packages.NPM_VARIABLE, packages.PYTHON_VARIABLE))):
        log.warning("a shared broker's tenants file lists the packages", extra={"ignored": ignored})
    uvloop.run(_serve(broker, settings, given))
    log.info("stopped")


async def _serve(broker: str | None, settings: Settings, given: Variables) -> None:
    async with contextlib.AsyncExitStack() as stack:
        client = await stack.enter_async_context(AsyncClient(broker))
        performer = Performer(client, settings, is_shared=bool(broker))
        await performer.warm_up()
        await packages.warn_of_missing_modules(client, given)
        signals, connection = StopSignals(), Connection(settings, performer.perform)
        if settings.health_address:
            await stack.enter_async_context(answering_probes(*settings.health_address))
        gc.freeze()
        serving = asyncio.create_task(connection.serve())
        stopping = asyncio.create_task(signals.then_drain(connection.drain, settings.drain_seconds))
        stopping.add_done_callback(lambda _: serving.cancel())
        stack.callback(stopping.cancel)
        with contextlib.suppress(asyncio.CancelledError):
            await serving
