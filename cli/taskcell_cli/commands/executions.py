"""`taskcell executions`: looks at saved executions, and sets them going or stops them."""

import asyncio
import sys
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, get_args

import click
import msgspec

from taskcell import InvalidInput
from taskcell_cli import conclusion, saved_views
from taskcell_cli.engine_options import EngineOptions, engine_options
from taskcell_cli.exits import Exit
from taskcell_cli.options import db_option, together
from taskcell_cli.progress import Progress, tell
from taskcell_cli.retention_options import COUNT, retention_options
from taskcell_cli.terminal import print_json
from taskcell_cli.workflow_files import load_items, workflows_option
from taskcell_engine.durable import Accepted, Executor, Retention, Saved, WrongStatus, load
from taskcell_engine.errors import WorkflowError
from taskcell_engine.library import Library
from taskcell_engine.queue import dispatch_if_queued
from taskcell_engine.services import Clock, Services
from taskcell_engine.state import Status, topmost_id
from taskcell_engine.store import Store
from taskcell_engine.surroundings import Scene

Result = TypeVar("Result")

_id_argument = click.argument("execution_id", metavar="ID")
_json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except WorkflowError as error:
            raise InvalidInput(str(error)) from error


@click.group("executions", cls=_Group)
def command() -> None:
    """List, show, trace, retry, resume, cancel and prune saved executions.

    \b
      taskcell executions list --status error
      taskcell executions show ID --html failed.html
      taskcell executions retry ID --workflows flows --credentials credentials.json
    """


def _with_store(db: str | None, use: Callable[[Store], Awaitable[Result]]) -> Result:
    async def run() -> Result:
        async with await Store.open(db) as store:
            return await use(store)

    return asyncio.run(run())


@command.command("list")
@click.option("--status", type=click.Choice(get_args(Status)), help="Only those with this status.")
@click.option("--workflow", metavar="ID|NAME", help="Only those of this workflow.")
@click.option("--limit", metavar="N", type=COUNT, default=50, show_default=True, help="How many.")
@_json_option
@db_option
def list_(
    status: Status | None, workflow: str | None, limit: int, as_json: bool, db: str | None
) -> None:
    """List executions, newest first.

    \b
      taskcell executions list
      taskcell executions list --status waiting --workflow refunds --json
    """
    rows = _with_store(db, lambda store: store.newest(limit + 1, status, workflow))
    if as_json:
        print_json(msgspec.json.encode([saved_views.summary_json(row) for row in rows[:limit]]))
    elif rows:
        saved_views.print_table(rows[:limit])
    else:
        tell("There are no such executions.")
    if len(rows) > limit:
        tell(f"There are more than these {limit:,}. Raise --limit to see them.")


@command.command()
@_id_argument
@conclusion.run_json_option
@click.option("--workflow", is_flag=True, help="Print the workflow as it was, instead.")
@conclusion.html_option
@db_option
@click.option("--public-url", metavar="URL", envvar="TASKCELL_PUBLIC_URL", help="For resume URLs.")
def show(
    execution_id: str,
    as_json: bool,
    workflow: bool,
    html: Path | None,
    db: str | None,
    public_url: str | None,
) -> None:
    """Show an execution's runs, logs and errors.

    \b
      taskcell executions show ID --html run.html
      taskcell executions show ID --workflow > workflow.json
    """
    saved = _with_store(db, lambda store: load(store, execution_id))
    scene = saved.scene(Services(public_url=public_url or Services.public_url))
    if workflow:
        print_json(saved.workflow.source)
    elif as_json:
        conclusion.print_result(scene, Exit.OK, as_json)
    else:
        saved_views.print_execution(saved, scene)
    conclusion.write_page(scene, html)


@command.command()
@_id_argument
@click.argument("node")
@click.argument("index", type=int, default=0)
@click.option("--run", metavar="N", type=int, help="Which run, from 1.  [default: the last]")
@click.option("--output", metavar="N", type=int, help="Which output, from 0.")
@db_option
def trace(
    execution_id: str, node: str, index: int, run: int | None, output: int | None, db: str | None
) -> None:
    """Show where an item of NODE came from. INDEX counts from 0.

    \b
      taskcell executions trace ID 'Price lines' 2
      taskcell executions trace ID Loop 0 --run 3 --output 1
    """
    from taskcell_cli.trace import print_trace

    saved = _with_store(db, lambda store: load(store, execution_id))
    print_trace(saved.workflow, saved.execution, node, index, run, output)


@dataclass(frozen=True)
class _Going(EngineOptions):
    execution_id: str
    detach: bool
    as_json: bool
    html: Path | None
    workflows: Path | None
    db: str | None


_going_options = together(
    _id_argument,
    click.option("--detach", is_flag=True, help="Queue it for a server, and return."),
    conclusion.run_json_option,
    conclusion.html_option,
    workflows_option,
    db_option,
    engine_options,
)


@command.command()
@_going_options
def retry(**given: Any) -> None:
    """Carry on from the node that failed, here and now.

    \b
      taskcell executions retry ID --workflows flows --credentials credentials.json
    """
    _set_going(_Going(**given), Executor.retry)


@command.command()
@click.option(
    "--input",
    "input_file",
    metavar="FILE",
    type=click.Path(path_type=Path, allow_dash=True),
    help="What the waiting node puts out.  [default: as when its time is up]",
)
@_going_options
def resume(input_file: Path | None, **given: Any) -> None:
    """End a wait, and carry on here and now.

    \b
      taskcell executions resume ID --input answer.json
    """
    options = _Going(**given)
    outputs = None if input_file is None else [load_items(input_file)]

    async def begin(executor: Executor, saved: Saved) -> Accepted:
        if (status := saved.summary.status) == "queued" and outputs is None:
            return await executor.take_up(saved)
        if status != "waiting":
            raise WrongStatus(f"The status of {saved.summary.id} is '{status}', not 'waiting'")
        return await executor.resume(saved, outputs)

    _set_going(options, begin)


def _set_going(options: _Going, begin: Callable[[Executor, Saved], Awaitable[Accepted]]) -> None:
    services = options.services(Library(options.workflows).find)

    async def leave(store: Store, saved: Saved) -> None:
        # With no job and no lease, the next server to look takes it or enqueues it.
        await begin(Executor(store, services, dispatch=lambda *_: None, lease_seconds=0), saved)
        if options.as_json:
            print_json(msgspec.json.encode(saved_views.summary_json(saved.summary)))
        tell(f"{saved.summary.id} is queued.")

    async def go(store: Store) -> Scene | None:
        saved = await load(store, topmost_id(options.execution_id))
        if options.detach:
            await leave(store, saved)
            return None
        hooks = [Progress(saved.workflow.nodes)]
        # Workers have the sub-workflows and credentials that it was begun with.
        dispatch = None if options.workflows else await dispatch_if_queued(store)
        executor = Executor(store, services, hooks, dispatch=dispatch, sweeps=False)
        async with services, executor:
            accepted = await begin(executor, saved)
            if dispatch:
                tell(f"{accepted.id} is queued for a worker. Waiting for it to stop.")
            scene = await accepted.stopped()
            while executor.running:
                await executor.drain(None)
        return scene

    if scene := _with_store(options.db, go):
        code = conclusion.print_result(scene, conclusion.judge(scene), options.as_json)
        conclusion.write_page(scene, options.html)
        sys.exit(code)


@command.command()
@_id_argument
@_json_option
@db_option
def cancel(execution_id: str, as_json: bool, db: str | None) -> None:
    """Stop an execution that is queued, running, waiting or set aside.

    \b
      taskcell executions cancel ID
    """
    topmost = topmost_id(execution_id)
    row = _with_store(db, lambda store: Executor(store, Services()).cancel(topmost))
    if as_json:
        print_json(msgspec.json.encode(saved_views.summary_json(row)))
    tell(f"{row.id} is cancelled.")


@command.command()
@retention_options
@_json_option
@db_option
def prune(keep_days: float, keep_count: int, as_json: bool, db: str | None) -> None:
    """Delete old executions that have ended.

    \b
      taskcell executions prune --keep-days 7
    """
    retention = Retention(keep_days, keep_count)
    deleted = _with_store(db, lambda store: store.prune(retention, Clock().now()))
    if as_json:
        print_json(msgspec.json.encode({"deleted": deleted}))
    tell(f"Deleted {deleted:,} execution(s).")
