"""`taskcell run`: runs a workflow once, and saves the execution only if it has to wait."""

import asyncio
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from taskcell import TaskcellError
from taskcell_cli import conclusion
from taskcell_cli.engine_options import EngineOptions, engine_options
from taskcell_cli.exits import Exit
from taskcell_cli.options import db_option
from taskcell_cli.progress import Progress, tell
from taskcell_cli.terminal import print_json
from taskcell_cli.tuning import collect_seldom, loading
from taskcell_cli.workflow_files import about, load_items, load_pins, start_option, workflows_option
from taskcell_engine.driver import execute
from taskcell_engine.errors import EngineFault, WorkflowError
from taskcell_engine.findings import survey
from taskcell_engine.hooks import Hooks
from taskcell_engine.library import Library
from taskcell_engine.loader import load_workflow
from taskcell_engine.plan import Plan, draft_plan, make_sub_plan
from taskcell_engine.report import refusal_json
from taskcell_engine.state import topmost_id
from taskcell_engine.surroundings import Scene

_FILE = click.Path(path_type=Path, allow_dash=True)


@dataclass(frozen=True)
class _Options(EngineOptions):
    file: Path
    as_json: bool
    html: Path | None
    input_file: Path | None
    start: str | None
    until: str | None
    workflows: Path | None
    pins: tuple[str, ...]
    db: str | None


class _Sleepers(Hooks):
    """Collects what waits: the execution, and sub-workflows that it does not wait for."""

    def __init__(self) -> None:
        self.scenes: list[Scene] = []

    async def execution_finished(self, scene: Scene) -> None:
        execution = scene.execution
        if execution.status == "waiting" and execution.id == topmost_id(execution.id):
            self.scenes.append(scene)


@click.command("run")
@click.argument("file", metavar="WORKFLOW.json", type=_FILE)
@conclusion.run_json_option
@conclusion.html_option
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
@db_option
@engine_options
def command(**given: Any) -> None:
    """Run an n8n workflow and print its last node's items.

    \b
      taskcell run examples/orders.json
      taskcell run hook.json --input request.json --until 'Price lines'
      taskcell run sync.json --pin 'Google Sheets=rows.json'
    """
    options = _Options(**given)
    collect_seldom()
    try:
        with loading():
            plan, scene = _prepare(options)
    except WorkflowError as error:
        tell(str(error), "red")
        sys.exit(Exit.BAD_INPUT)
    try:
        asyncio.run(_execute(plan, scene, options.db))
        code = conclusion.judge(scene)
    except KeyboardInterrupt:
        tell("Cancelled.", "red")
        code = Exit.INTERRUPTED
    except EngineFault as error:
        tell(f"taskcell could not run a script: {error}", "red")
        code = Exit.FAULT
    except TaskcellError as error:
        tell(f"The execution has to wait, and could not be saved. {error}", "red")
        code = Exit.FAULT
    code = conclusion.print_result(scene, code, options.as_json)
    conclusion.write_page(scene, options.html)
    sys.exit(code)


def _prepare(options: _Options) -> tuple[Plan, Scene]:
    with about(options.file):
        workflow = load_workflow(options.file)
    pins = load_pins(workflow, options.pins)
    items = None if options.input_file is None else load_items(options.input_file)
    services = options.services(Library(options.workflows).find)
    with about(options.file):
        plan = draft_plan(workflow, start=options.start, until=options.until, pins=pins)
        if items is not None:
            plan = plan.with_input(items)
        findings = survey(plan, services.find_workflow)
        if refusal := "\n".join(findings.obstacles):
            if options.as_json:
                print_json(refusal_json(refusal))
            raise WorkflowError(refusal)
    for warning in findings.warnings:
        tell(f"warning: {warning}", "yellow")
    scene = Scene(workflow, plan.new_execution(items), services)
    return plan, scene


async def _execute(plan: Plan, scene: Scene, db: str | None) -> None:
    sleepers = _Sleepers()
    try:
        async with scene.services:
            await execute(plan, scene, [Progress(plan.nodes), sleepers])
    finally:
        if sleepers.scenes:
            await _save(plan, sleepers.scenes, db)


async def _save(plan: Plan, scenes: list[Scene], db: str | None) -> None:
    from taskcell_engine.durable import save_waiting
    from taskcell_engine.store import Store

    async with await Store.open(db) as store:
        for scene in scenes:
            await save_waiting(store, make_sub_plan(scene.workflow) if scene.depth else plan, scene)
            if scene.depth:
                conclusion.tell_how_to_resume(scene)
