"""Prints where an item came from, back to the trigger."""

from collections.abc import Iterator
from itertools import islice

import click

from taskcell_cli.terminal import harmless
from taskcell_engine.errors import WorkflowError
from taskcell_engine.items import Source
from taskcell_engine.picture.history import History, Hop, lists_in
from taskcell_engine.picture.idle import Idleness
from taskcell_engine.picture.labels import counted, excerpt
from taskcell_engine.plan import draft_plan
from taskcell_engine.state import Execution
from taskcell_engine.workflow import Workflow

ITEMS_SHOWN = 5
ITEM_WIDTH = 160


def print_trace(
    workflow: Workflow,
    execution: Execution,
    node: str,
    index: int,
    run: int | None = None,
    output: int | None = None,
) -> None:
    """`run` counts from 1 and is by default the last; `output` is the first that has items.

    Raises `WorkflowError` if there is no such item.
    """
    history = History(workflow, execution)
    # Names are matched, and misspellings reported, as for --start.
    node = draft_plan(workflow, start=node).start
    source = _locate(history, node, run, output)
    count = len(history.items(source))
    if not 0 <= index < count:
        raise WorkflowError(
            f"There is no item {index}: {_title(history, source)} has "
            f"{counted(count, 'item')}, counted from 0"
        )
    for number, hop in enumerate(history.trail({source: [index]})):
        click.secho(f"{'↑' if number else '●'} {_title(history, hop.source)}", bold=True)
        for line in _lines(history, hop):
            click.echo(f"    {_one_line(line)}")


def _locate(history: History, node: str, run: int | None, output: int | None) -> Source:
    records = history.runs.get(node)
    if not records:
        raise WorkflowError(f"'{node}' did not run. {Idleness(history).reason(node).text}")
    run = len(records) if run is None else run
    if not 1 <= run <= len(records):
        raise WorkflowError(
            f"There is no run {run}: '{node}' has {counted(len(records), 'run')}, counted from 1"
        )
    outputs = lists_in(records[run - 1].data)
    if output is None:
        output = next((n for n, items in enumerate(outputs) if items), 0)
    elif not 0 <= output < len(outputs):
        raise WorkflowError(
            f"There is no output {output}: '{node}' has {counted(len(outputs), 'output')}, "
            "counted from 0"
        )
    return Source(node, output, run - 1)


def _title(history: History, source: Source) -> str:
    runs = len(history.runs[source.node])
    parts = (
        f"'{source.node}'",
        f"run {source.run + 1:,} of {runs:,}" if runs > 1 else "",
        history.output_name(source.node, source.output),
    )
    return _one_line(", ".join(filter(None, parts)))


def _lines(history: History, hop: Hop) -> Iterator[str]:
    items = history.items(hop.source)
    for index in islice(hop.parents, ITEMS_SHOWN):
        yield f"item {index}  {excerpt(items[index].json, ITEM_WIDTH)[0]}"
    if (more := len(hop.parents) - ITEMS_SHOWN) > 0:
        yield f"and {more:,} more, up to item {max(hop.parents)}"
    if not all(hop.parents.values()):
        yield history.dead_end(hop.source)


def _one_line(text: str) -> str:
    return harmless(text).replace("\n", "\\n")
