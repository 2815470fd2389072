"""What the commands that run an execution in the foreground say and write when it stops."""

import os
from pathlib import Path

import click

from taskcell import TaskcellError
from taskcell_cli.exits import Exit
from taskcell_cli.progress import describe_failure, tell
from taskcell_cli.terminal import print_json
from taskcell_engine.report import last_items_json, run_json
from taskcell_engine.surroundings import Scene
from taskcell_engine.waiting import INDEFINITELY

# A saved execution keeps none of these.
_SETTINGS = ("db", "workflows", "credentials", "allow_hosts", "env", "public_url")


def _writable(_context: click.Context, _option: click.Parameter, path: Path | None) -> Path | None:
    if path and not path.exists() and not os.access(f"{path.parent}/", os.W_OK):
        raise click.BadParameter(f"no file can be made in {path.parent}")
    return path


html_option = click.option(
    "--html",
    metavar="FILE",
    type=click.Path(dir_okay=False, writable=True, readable=False, path_type=Path),
    callback=_writable,
    help="Also write a page that shows the execution.",
)
run_json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print the whole run, in n8n's shape."
)


def write_page(scene: Scene, path: Path | None) -> None:
    if path is None:
        return
    from taskcell_engine.picture.page import render_page

    page = render_page(scene.workflow, scene.execution)
    try:
        # It holds the items, so it is as private as the store.
        with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(page)
    except OSError as error:
        raise TaskcellError(f"{path} cannot be written: {error.strerror}") from error


def judge(scene: Scene) -> Exit:
    """Say why the execution has stopped, unless it succeeded."""
    execution, result = scene.execution, scene.execution.data.result_data
    if error := result.error:
        node = error.node_name
        tell(f"The workflow failed at '{node}'." if node else describe_failure(error), "red")
        return Exit.FAULT if error.name == "EngineFault" else Exit.FAILED
    if execution.status == "waiting":
        tell_how_to_resume(scene)
        return Exit.WAITING
    if execution.status != "success":
        tell("The execution was cancelled or taken over meanwhile, or its database lost.", "red")
        return Exit.FAULT
    until = execution.data.start_data.destination_node
    if until is not None and not execution.data.run_count(until):
        tell(f"warning: no items reached '{until}', so it did not run", "yellow")
    return Exit.OK


def print_result(scene: Scene, code: Exit, as_json: bool) -> Exit:
    try:
        if as_json or code is Exit.OK:
            print_json(run_json(scene) if as_json else last_items_json(scene))
    except (RecursionError, TypeError, UnicodeEncodeError) as error:
        tell(f"An item is nested too deeply, or holds what JSON cannot: {error}", "red")
        return Exit.FAILED
    return code


def describe_wait(scene: Scene) -> str:
    sleeper = scene.execution.with_callees()[-1]
    suffix, limit = sleeper.data.execution_data.resume_suffix, sleeper.data.wait_till
    parts = (
        f"'{sleeper.data.result_data.last_node_executed}' waits",
        suffix is not None and f"for a call to {scene.services.resume_url(sleeper, suffix)}",
        limit and limit < INDEFINITELY and f"until {limit.isoformat(timespec='seconds')}",
    )
    return " ".join(part for part in parts if part)


def tell_how_to_resume(scene: Scene) -> None:
    context = click.get_current_context()
    given = {name for name in _SETTINGS if context.params.get(name)}
    flags = [option.opts[0] for option in context.command.params if option.name in given]
    tell(
        f"{describe_wait(scene)}\n"
        "The execution is saved, and a running `taskcell serve` resumes it. To go on now:\n"
        f"  taskcell executions resume {scene.execution.id}"
        + (f"\nGive either of them the same {', '.join(flags)}." if flags else ""),
        "yellow",
    )
