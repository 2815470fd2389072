"""`taskcell n8n-runner`: takes the place of a real n8n's task runners."""

import asyncio
import contextlib
import gc
import os

import click
import uvloop

from taskcell import AsyncClient, Limits
from taskcell_cli.options import broker_option
from taskcell_cli.service import StopSignals, log, log_json_lines
from taskcell_engine.n8n_runner import packages
from taskcell_engine.n8n_runner.connection import Connection
from taskcell_engine.n8n_runner.health import answering_probes
from taskcell_engine.n8n_runner.settings import SECRET_VARIABLES, Settings
from taskcell_engine.n8n_runner.tasks import Tasks


@click.command("n8n-runner")
@broker_option
@click.option(
    "--memory",
    type=click.IntRange(16, 2**32 - 1),
    metavar="MIB",
    envvar="N8N_RUNNERS_MAX_OLD_SPACE_SIZE",
    show_envvar=True,
    help="What each script may use.  [default: 512, or the tenant's limit]",
)
def command(broker: str | None, memory: int | None) -> None:
    """Run a real n8n's JavaScript and Python in cells.

    It reads the N8N_RUNNERS_* variables that n8n's own runners do. Give n8n the same token, and
    N8N_RUNNERS_MODE=external.

    \b
      N8N_RUNNERS_AUTH_TOKEN=... N8N_RUNNERS_TASK_BROKER_URI=http://n8n:5679 taskcell n8n-runner
    """
    log_json_lines("info")
    settings = Settings.from_environment(os.environ)
    # A private broker inherits the environment.
    for name in SECRET_VARIABLES:
        os.environ.pop(name, None)
    if not broker:
        os.environ.update(packages.broker_variables(os.environ))
    elif ignored := list(filter(os.getenv, (packages.NPM_VARIABLE, packages.PYTHON_VARIABLE))):
        log.warning("a shared broker's tenants file lists the packages", extra={"ignored": ignored})
    limits = Limits(memory_mib=memory) if broker else settings.limits(memory)
    uvloop.run(_serve(broker, settings, limits))
    log.info("stopped")


async def _serve(broker: str | None, settings: Settings, limits: Limits) -> None:
    async with contextlib.AsyncExitStack() as stack:
        tasks = Tasks(await stack.enter_async_context(AsyncClient(broker)), settings, limits)
        await tasks.warm_up()
        await packages.warn_of_missing_modules(tasks.client, os.environ)
        signals, connection = StopSignals(), Connection(settings, tasks.perform)
        if settings.health_address:
            await stack.enter_async_context(answering_probes(*settings.health_address))
        gc.freeze()
        serving = asyncio.create_task(connection.serve())
        stopping = asyncio.create_task(signals.then_drain(connection.drain, settings.drain_seconds))
        stopping.add_done_callback(lambda _: serving.cancel())
        stack.callback(stopping.cancel)
        with contextlib.suppress(asyncio.CancelledError):
            await serving
