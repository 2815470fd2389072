"""`taskcell run`: runs a workflow once."""

import asyncio
import gc
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import click

from taskcell_cli.exits import Exit
from taskcell_cli.options import broker_option
from taskcell_cli.progress import Progress, describe_failure, tell
from taskcell_cli.terminal import print_json
from taskcell_cli.workflow_files import about, load_items, load_pins, start_option, workflows_option
from taskcell_engine.driver import execute
from taskcell_engine.errors import EngineFault, WorkflowError
from taskcell_engine.findings import survey
from taskcell_engine.library import Library
from taskcell_engine.loader import load_workflow
from taskcell_engine.plan import Plan, draft_plan
from taskcell_engine.report import last_items_json, run_json
from taskcell_engine.services import RunLimits, Services
from taskcell_engine.state import Execution
from taskcell_engine.surroundings import Scene

Command = TypeVar("Command", bound=Callable[..., None])

_FILE = click.Path(path_type=Path, allow_dash=True)


@dataclass(frozen=True)
class _Options:
    file: Path
    as_json: bool
    input_file: Path | None
    start: str | None
    until: str | None
    workflows: Path | None
    pins: tuple[str, ...]
    env: tuple[str, ...]
    allow_hosts: tuple[str, ...]
    credentials: Path | None
    timeout: float | None
    max_node_runs: int
    max_items: int
    max_depth: int
    broker: str | None


def _limit(flag: str, default: int, text: str) -> Callable[[Command], Command]:
    kind = click.IntRange(min=1)
    return click.option(flag, metavar="N", type=kind, default=default, show_default=True, help=text)


@click.command("run")
@click.argument("file", metavar="WORKFLOW.json", type=_FILE)
@click.option("--json", "as_json", is_flag=True, help="Print the whole run, in n8n's shape.")
@click.option(
    "--input",
    "input_file",
    metavar="FILE",
    type=_FILE,
    help="The trigger's items: a JSON list, one object or JSON Lines. - reads stdin.",
)
@start_option
@click.option("--until", metavar="NODE", help="Run only this node and those that lead to it.")
@workflows_option
@click.option(
    "--pin",
    "pins",
    metavar="NODE=FILE",
    multiple=True,
    help="Use the items in FILE instead of running NODE. Repeatable.",
)
@click.option(
    "--env", metavar="NAME[=VALUE]", multiple=True, help="Let $env show this variable. Repeatable."
)
@click.option(
    "--allow-host",
    "allow_hosts",
    metavar="HOST",
    multiple=True,
    help="Let HTTP requests reach this private or loopback host. Repeatable.",
)
@click.option("--credentials", metavar="FILE", type=_FILE, help="n8n's decrypted credentials.")
@click.option(
    "--timeout",
    metavar="SECONDS",
    type=click.FloatRange(min=0, min_open=True),
    help="Cancel the execution after this long.",
)
@_limit("--max-node-runs", RunLimits.node_runs, "Stop after this many runs of nodes.")
@_limit("--max-items", RunLimits.items, "Stop once nodes have put out this many items.")
@_limit("--max-depth", RunLimits.sub_workflow_depth, "How deep sub-workflows may nest.")
@broker_option
def command(**given: Any) -> None:
    """Run an n8n workflow and print its last node's items.

    \b
      taskcell run examples/orders.json
      taskcell run hook.json --input request.json --until 'Price lines'
      taskcell run sync.json --pin 'Google Sheets=rows.json'
    """
    options = _Options(**given)
    # Items hold no cycles, and the collector would keep walking through all of them.
    gc.set_threshold(200_000)
    try:
        plan, scene = _prepare(options)
    except WorkflowError as error:
        tell(str(error), "red")
        sys.exit(Exit.BAD_INPUT)
    try:
        asyncio.run(_execute(plan, scene))
        code = _conclude(scene.execution, plan)
    except KeyboardInterrupt:
        tell("Cancelled.", "red")
        code = Exit.INTERRUPTED
    except EngineFault as error:
        tell(f"taskcell could not run a script: {error}", "red")
        code = Exit.FAULT
    try:
        if options.as_json or code is Exit.OK:
            print_json(run_json(scene) if options.as_json else last_items_json(scene))
    except (RecursionError, TypeError, UnicodeEncodeError) as error:
        tell(f"An item is nested too deeply, or holds what JSON cannot: {error}", "red")
        code = Exit.FAILED
    sys.exit(code)


def _prepare(options: _Options) -> tuple[Plan, Scene]:
    with about(options.file):
        workflow = load_workflow(options.file)
    pins = load_pins(workflow, options.pins)
    items = None if options.input_file is None else load_items(options.input_file)
    services = _services(options)
    with about(options.file):
        plan = draft_plan(workflow, start=options.start, until=options.until, pins=pins)
        if items is not None:
            plan = plan.with_input(items)
        findings = survey(plan, services.find_workflow)
        if findings.obstacles:
            raise WorkflowError("\n".join(findings.obstacles))
    for warning in findings.warnings:
        tell(f"warning: {warning}", "yellow")
    scene = Scene(workflow, plan.new_execution(items), services)
    return plan, scene


def _services(options: _Options) -> Services:
    return Services(
        broker=options.broker,
        env=dict(map(_variable, options.env)),
        find_workflow=Library(options.workflows).find,
        limits=RunLimits(
            options.max_node_runs, options.max_items, options.max_depth, options.timeout
        ),
        extras=_http_settings(options) if options.allow_hosts or options.credentials else (),
    )


def _http_settings(options: _Options) -> list[object]:
    from taskcell_engine.http import Credentials, Network

    credentials = [Credentials.read(options.credentials)] if options.credentials else []
    return [Network(options.allow_hosts), *credentials]


def _variable(option: str) -> tuple[str, str]:
    name, has_value, value = option.partition("=")
    if not has_value and name not in os.environ:
        raise WorkflowError(f"--env {name}: there is no such environment variable")
    return name, value if has_value else os.environ[name]


async def _execute(plan: Plan, scene: Scene) -> None:
    async with scene.services:
        await execute(plan, scene, [Progress(plan.nodes)])


def _conclude(execution: Execution, plan: Plan) -> Exit:
    result = execution.data.result_data
    if result.error:
        node = result.error.node_name
        tell(f"The workflow failed at '{node}'." if node else describe_failure(result.error), "red")
        return Exit.FAILED
    if wait_till := execution.data.wait_till:
        what = "a call" if wait_till.year >= 3000 else wait_till.isoformat(timespec="seconds")
        tell(
            f"'{result.last_node_executed}' waits for {what}. taskcell cannot save and resume an "
            "execution, so this one ends here and its remaining nodes do not run. To pass over the "
            "wait, disable or pin that node.",
            "yellow",
        )
        return Exit.WAITING
    if plan.until is not None and not execution.data.run_count(plan.until):
        tell(f"warning: no items reached '{plan.until}', so it did not run", "yellow")
    return Exit.OK
