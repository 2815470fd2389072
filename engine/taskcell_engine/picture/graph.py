"""The page's nodes and wires. Their totals count every run and item, shown or not."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from taskcell_engine.picture.history import History
from taskcell_engine.picture.idle import Idleness, Reason
from taskcell_engine.picture.labels import DROPPED, kind_of
from taskcell_engine.picture.layout import lay_out
from taskcell_engine.state import RunRecord


class Card(Struct, rename="camel"):
    """A node. It has a `reason` if it has no run."""

    name: str
    kind: str
    corner: tuple[int, int]
    # `error`, `waiting`, `canceled`, `warning`, `success` or `idle`.
    state: str
    # `disabled` or `pinned`, if it stood aside.
    mode: str
    runs: int
    first_step: int | None
    items: int
    ms: float
    reason: Reason | None
    leftover: str | None


class Wire(Struct):
    """A connection, with the number of items that left by it. A sub-node's carries none."""

    source: int
    output: int
    target: int
    input: int
    label: str
    items: int | None


def cards(history: History) -> Iterator[Card]:
    corners, idleness = lay_out(history.workflow.nodes.values()), Idleness(history)
    pins = history.execution.data.result_data.pin_data
    for name, node in history.workflow.nodes.items():
        records = history.runs.get(name, ())
        yield Card(
            name=name,
            kind=kind_of(node),
            corner=corners[name],
            state=state_of(history, name, records),
            mode="disabled" if node.disabled else "pinned" * (name in pins),
            runs=len(records),
            first_step=history.steps.get((name, 0)),
            items=sum(
                count
                for output, count in history.totals(name).items()
                if history.output_name(name, output) != DROPPED
            ),
            ms=sum(record.execution_time for record in records),
            reason=None if records else idleness.reason(name),
            leftover=idleness.leftover(name) if records else None,
        )


def wires(history: History, numbers: dict[str, int]) -> Iterator[Wire]:
    totals = {name: history.totals(name) for name in numbers}
    for way in history.workflow.connections:
        source, count = numbers[way.source], totals[way.source][way.output]
        label = history.output_name(way.source, way.output)
        yield Wire(source, way.output, numbers[way.target], way.input, label, count)
    for wire in history.workflow.attachments:
        yield Wire(numbers[wire.source], 0, numbers[wire.target], 0, "", None)


def state_of(history: History, node: str, records: Sequence[RunRecord]) -> str:
    """The worst that happened in these runs."""
    if any(record.error for record in records):
        return "error"
    for unfinished in ("waiting", "canceled"):
        if any(record.execution_status == unfinished for record in records):
            return unfinished
    if any(history.is_troubled(node, record) for record in records):
        return "warning"
    return "success" if records else "idle"
