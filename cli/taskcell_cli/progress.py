"""Tells on stderr how a workflow is going, a line for each run of a node."""

from collections import Counter
from collections.abc import Iterable, Sized

import click

from taskcell_cli.terminal import harmless
from taskcell_engine.hooks import Hooks
from taskcell_engine.state import Failure, RunRecord, Step
from taskcell_engine.surroundings import Scene

# A loop may run a node 100,000 times. Later runs show only if they have something to say.
RUNS_SHOWN = 5
MAX_NAME_WIDTH = 32

MARKS = {"success": ("✓", "green"), "error": ("✗", "red"), "waiting": ("…", "yellow")}


def tell(text: str, colour: str | None = None, indent: int = 0) -> None:
    for line in harmless(text).split("\n"):
        click.secho(" " * indent + line, fg=colour, err=True)


def describe_failure(failure: Failure) -> str:
    item = "" if failure.item_index is None else f" [item {failure.item_index}]"
    return "\n".join(filter(None, [failure.message + item, failure.description]))


class Progress(Hooks):
    def __init__(self, names: Iterable[str]) -> None:
        self._width = min(max(map(len, names), default=0), MAX_NAME_WIDTH)
        self._runs: Counter[tuple[str, str]] = Counter()
        self._hidden: Counter[str] = Counter()

    def node_logged(self, scene: Scene, step: Step, line: str) -> None:
        for part in line.split("\n"):
            tell(f"{one_line(step.node)} │ {part}", indent=2 * scene.depth + 2)

    async def node_finished(self, scene: Scene, step: Step, record: RunRecord) -> None:
        key, indent = (scene.workflow.id, step.node), 2 * scene.depth
        self._runs[key] += 1
        if self._runs[key] > RUNS_SHOWN and not (record.error or record.hints):
            self._hidden[step.node] += 1
            return
        mark, colour = MARKS[record.execution_status]
        line = f"{one_line(step.node):<{self._width}}  {_summary(scene, step, record)}"
        click.echo(f"{' ' * indent}{click.style(mark, fg=colour)} {harmless(line)}", err=True)
        for hint in record.hints:
            tell(f"warning: {hint.message}", "yellow", indent + 2)
        if record.error:
            tell(describe_failure(record.error), "red", indent + 2)

    async def node_skipped(self, scene: Scene, node: str, reason: str) -> None:
        tell(f"warning: '{node}' did not run: {reason}", "yellow", 2 * scene.depth)

    async def execution_finished(self, scene: Scene) -> None:
        for node, count in self._hidden.items() if scene.depth == 0 else ():
            tell(f"  {one_line(node):<{self._width}}  ran {count:,} more time(s)")


def _summary(scene: Scene, step: Step, record: RunRecord) -> str:
    node, state = scene.workflow.nodes[step.node], scene.execution.data
    runs = state.run_count(step.node)
    notes = (
        "disabled" if node.disabled else "pinned" * (step.node in state.result_data.pin_data),
        f"run {runs}" if runs > 1 else "",
        f"{record.tries} tries" if record.tries > 1 else "",
    )
    flow = f"{counts(step.data.main)} in, {counts(record.data.main if record.data else [])} out"
    return f"{flow:<22}{record.execution_time:>9,.1f} ms  {', '.join(filter(None, notes))}".rstrip()


def counts(lists: Iterable[Sized | None]) -> str:
    return " + ".join(f"{len(items or ()):,}" for items in lists) or "0"


def one_line(name: str) -> str:
    return name.replace("\n", " ")
