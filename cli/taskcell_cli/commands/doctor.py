"""`taskcell doctor`: shows what this kernel offers, and proves it in real cells."""

import asyncio
import platform
import sys

import click
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from taskcell.messages import LANGUAGE_NAMES
from taskcell_cli.exits import Exit
from taskcell_runner import denials, kernel
from taskcell_runner.errors import CannotStartCell
from taskcell_runner.runner import Runner, RunnerSettings
from taskcell_runner.runtimes.node import NodeRuntime


@click.command("doctor")
def command() -> None:
    """Check that this machine can confine scripts.

    Real cells, with every restriction lifted but the kernel's, try forbidden actions on a file,
    a port and a process that this command makes for the purpose.

    \b
      taskcell doctor
      docker run --rm --cap-drop ALL taskcell doctor
    """
    console = Console(highlight=False)
    console.print(_machine())
    proof, all_denied = asyncio.run(_prove())
    console.print("", proof, "")
    if not all_denied:
        console.print("Confinement is not proven here. Do not run untrusted code.", style="red")
        sys.exit(Exit.FAULT)
    console.print("The kernel confines scripts on this machine.", style="green")


def _machine() -> Table:
    table = Table.grid(Column(), Column(overflow="fold"), padding=(0, 2))
    table.add_row("Kernel", _outcome(True, f"{platform.release()} {platform.machine()}"))
    for feature in kernel.features():
        table.add_row(feature.name, _outcome(feature.present, feature.detail))
    table.add_row("Python", _outcome(True, f"{platform.python_version()} at {sys.executable}"))
    try:
        node = NodeRuntime.find()
        table.add_row("Node", _outcome(True, f"{node.version} at {node.binary}"))
    except CannotStartCell as error:
        table.add_row("Node", _outcome(False, str(error)))
    return table


async def _prove() -> tuple[Table, bool]:
    runner = Runner(RunnerSettings(language_layer=False))
    languages = runner.hello.languages
    table = Table("A script tries to", *map(LANGUAGE_NAMES.__getitem__, languages), box=None)
    table.pad_edge, all_denied = False, True
    try:
        with denials.canaries() as targets:
            for name, attempt in denials.ATTEMPTS.items():
                answers = [
                    await denials.try_in_cell(runner, attempt, language, targets)
                    for language in languages
                ]
                all_denied &= all(answer in denials.REFUSALS for answer in answers)
                table.add_row(name, *map(_denial, answers))
    finally:
        await runner.close()
    return table, all_denied


def _denial(answer: str) -> Text:
    is_denied = answer in denials.REFUSALS
    return _outcome(is_denied, f"denied ({answer})" if is_denied else answer)


def _outcome(is_good: bool, detail: str) -> Text:
    return Text.assemble(("ok    ", "green") if is_good else ("FAIL  ", "red"), detail)
