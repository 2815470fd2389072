"""`taskcell check`: what would keep workflows from running, found without running them."""

import sys
from pathlib import Path

import click

from taskcell_cli.exits import Exit
from taskcell_cli.terminal import harmless
from taskcell_cli.workflow_files import start_option, workflows_option
from taskcell_engine.errors import WorkflowError
from taskcell_engine.findings import advice, survey
from taskcell_engine.library import Library
from taskcell_engine.loader import load_workflow
from taskcell_engine.plan import draft_plan

_VERDICTS = {Exit.OK: "can run", Exit.FAILED: "cannot run", Exit.BAD_INPUT: "cannot be loaded"}


@click.command("check")
@click.argument(
    "files", metavar="WORKFLOW.json...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@start_option
@workflows_option
def command(files: tuple[Path, ...], start: str | None, workflows: Path | None) -> None:
    """Report what would stop workflows, without running them.

    Lists unknown nodes and options, references to missing nodes, retries that will be clamped, and
    order that depends on canvas position. Exits with 1 if a workflow cannot run, and with 2 if a
    file cannot be loaded.

    \b
      taskcell check exports/*.json
    """
    library, codes = Library(workflows), []
    for path in files:
        code, lines = _check(path, start, library)
        codes.append(code)
        report = "\n".join([f"{path}: {_VERDICTS[code]}", *lines])
        click.echo(harmless(report).replace("\n", "\n  "))
    if len(files) > 1:
        click.echo(f"{codes.count(Exit.OK)} of {len(files)} can run")
    sys.exit(max(codes))


def _check(path: Path, start: str | None, library: Library) -> tuple[Exit, list[str]]:
    try:
        workflow = load_workflow(path)
    except WorkflowError as error:
        return Exit.BAD_INPUT, [str(error)]
    try:
        plan = draft_plan(workflow, start=start)
    except WorkflowError as error:
        return Exit.FAILED, [str(error)]
    findings = survey(plan, library.find)
    warnings = [f"warning: {warning}" for warning in (*findings.warnings, *advice(plan))]
    return Exit.FAILED if findings.obstacles else Exit.OK, findings.obstacles + warnings
