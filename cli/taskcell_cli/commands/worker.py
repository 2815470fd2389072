"""`taskcell worker`: executes what `serve --queue` has accepted."""

import gc
from dataclasses import dataclass
from typing import Any

import click
import uvloop

from taskcell_cli.engine_options import EngineOptions, engine_options
from taskcell_cli.json_log import log, log_json_lines
from taskcell_cli.options import db_option, limit_option
from taskcell_cli.service import StopSignals, lifetime_options
from taskcell_cli.tuning import tune_process
from taskcell_engine.queue import require_postgresql
from taskcell_engine.store import Store


@dataclass(frozen=True)
class _Options(EngineOptions):
    db: str | None
    concurrency: int
    lease_seconds: float
    drain_seconds: float
    log_level: str


@click.command("worker")
@db_option
@limit_option("--concurrency", 64, "Run this many executions at once.")
@click.option(
    "--lease-seconds",
    type=click.FloatRange(1, 3600),
    default=20,
    show_default=True,
    metavar="S",
    help="After this long without a sign of life, its executions move to other workers.",
)
@engine_options
@lifetime_options
def command(**given: Any) -> None:
    """Execute what `taskcell serve --queue` accepts. Workflows come from the database.

    \b
      taskcell worker --db postgresql://taskcell@db.example.com/taskcell
    """
    options = _Options(**given)
    require_postgresql(options.db)
    log_json_lines(options.log_level)
    tune_process()
    uvloop.run(_work(options))


async def _work(options: _Options) -> None:
    from taskcell_engine.queue.own_calls import WorkersNetwork
    from taskcell_engine.queue.publication import Publication
    from taskcell_engine.queue.worker import Settings, working

    signals, publication = StopSignals(), Publication()
    services = options.services(publication.find, WorkersNetwork)
    settings = Settings(options.concurrency, options.lease_seconds, options.public_url)
    async with (
        services,
        await Store.open(options.db) as store,
        working(store, services, publication, settings) as worker,
    ):
        gc.freeze()
        log.info("working", extra={"owner": store.owner, "concurrency": options.concurrency})
        await signals.then_drain(worker.drain, options.drain_seconds)
    log.info("stopped")
