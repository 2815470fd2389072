"""Saved executions as text and as JSON."""

from collections.abc import Iterator, Sequence
from datetime import datetime

import click

from taskcell_cli.conclusion import describe_wait
from taskcell_cli.progress import MARKS, RUNS_SHOWN, counts, describe_failure, one_line
from taskcell_cli.terminal import harmless
from taskcell_engine.durable import Saved
from taskcell_engine.items import JsonObject
from taskcell_engine.state import RunRecord
from taskcell_engine.store import Summary
from taskcell_engine.surroundings import Scene
from taskcell_engine.waiting import INDEFINITELY

MAX_CELL_WIDTH = 60


def summary_json(row: Summary) -> JsonObject:
    return {
        "id": row.id,
        "status": row.status,
        "workflowId": row.workflow_id,
        "workflowName": row.workflow_name,
        "mode": row.mode,
        "createdAt": row.created_at,
        "stoppedAt": row.stopped_at,
        "waitTill": row.wait_till,
        "lastNodeExecuted": row.last_node,
        "error": row.error,
    }


def print_table(rows: Sequence[Summary]) -> None:
    table = [("ID", "STATUS", "WORKFLOW", "MODE", "CREATED", "NOTE"), *map(_cells, rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    click.echo("\n".join("  ".join(map(str.ljust, cells, widths)).rstrip() for cells in table))


def print_execution(saved: Saved, scene: Scene) -> None:
    click.echo(harmless("\n".join(_lines(saved, scene))))


def _cells(row: Summary) -> tuple[str, ...]:
    note = row.error or ""
    if row.wait_till:
        call = "for a call " * bool(row.resume_key)
        note = call + f"until {_local(row.wait_till)}" * (row.wait_till < INDEFINITELY)
    name = row.workflow_name or row.workflow_id
    return row.id, row.status, _cell(name), row.mode, _local(row.created_at), _cell(note)


def _cell(text: str) -> str:
    text = one_line(harmless(text)).replace("\t", " ")
    return text if len(text) <= MAX_CELL_WIDTH else f"{text[: MAX_CELL_WIDTH - 1]}…"


def _local(moment: datetime) -> str:
    return f"{min(moment, INDEFINITELY).astimezone():%Y-%m-%d %H:%M:%S}"


def _lines(saved: Saved, scene: Scene) -> Iterator[str]:
    execution, workflow, result = saved.execution, saved.workflow, saved.execution.data.result_data
    facts = {
        "Execution": execution.id,
        "Workflow": f"{workflow.name} ({workflow.id})".lstrip(),
        "Status": execution.status,
        "Mode": execution.mode,
        "Started": execution.started_at and _local(execution.started_at),
        "Stopped": execution.stopped_at and _local(execution.stopped_at),
        "Wait": execution.status == "waiting" and describe_wait(scene),
        "Error": result.error and describe_failure(result.error),
    }
    yield from (f"{name:<10} {one_line(fact)}" for name, fact in facts.items() if fact)
    yield ""
    width = max((len(_cell(node)) for node in result.run_data), default=0)
    runs = [
        (record.execution_index, node, number, record)
        for node, records in result.run_data.items()
        for number, record in enumerate(records, 1)
        if number <= RUNS_SHOWN or number == len(records) or _has_news(record)
    ]
    for _, node, number, record in sorted(runs, key=lambda run: run[0]):
        yield from _run_lines(_cell(node).ljust(width), number, record)
    if execution.id == saved.summary.id:
        yield from _callee_lines(saved)


def _has_news(record: RunRecord) -> bool:
    return bool(record.logs or record.hints or record.error)


def _run_lines(name: str, number: int, record: RunRecord) -> Iterator[str]:
    mark, _ = MARKS[record.execution_status]
    out = f"{counts(record.data.main if record.data else [])} out"
    run = f"run {number:,}" if number > 1 else ""
    yield f"{mark} {name}  {out:<14}{record.execution_time:>9,.1f} ms  {run}".rstrip()
    notes = [f"warning: {hint.message}" for hint in record.hints]
    if record.error:
        notes.append(describe_failure(record.error))
    yield from (f"  │ {line}" for text in record.logs for line in text.split("\n"))
    yield from (f"  {line}" for text in notes for line in text.split("\n"))


def _callee_lines(saved: Saved) -> Iterator[str]:
    callees = [call for call in saved.calls.values() if call.execution is not saved.execution]
    if callees:
        yield "\nSub-workflows"
    for call in callees:
        name = _cell(call.workflow.name or call.workflow.id)
        yield f"{call.execution.id}  {call.execution.status:<8}  {name}"
