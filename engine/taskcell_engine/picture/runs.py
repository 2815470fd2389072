"""The page's runs, with their logs and items cut to a size that keeps it quick."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from msgspec import Struct
from msgspec.structs import replace

from taskcell_engine.items import Binary, Item, Source
from taskcell_engine.picture.graph import state_of
from taskcell_engine.picture.history import History, lists_in
from taskcell_engine.picture.labels import clipped, excerpt
from taskcell_engine.picture.links import key_of
from taskcell_engine.picture.order import Order
from taskcell_engine.picture.sample import ITEMS_PER_OUTPUT, Sample, culprit_of
from taskcell_engine.state import CellUsage, Failure, RunRecord

# In characters. The page's text is shared out among its items, within the bounds for one.
PAGE_TEXT = 6_000_000
MIN_ITEM_TEXT, MAX_ITEM_TEXT = 200, 100_000
MIN_VALUE_TEXT = 40
LINE_TEXT = 2_000
# The first half of these and the last.
LOG_LINES = 200


class Row(Struct, omit_defaults=True):
    """An item. Its values are JSON text, as the browser would round large numbers."""

    index: int
    # An item without fields, such as a list or `{}`, is one value with no name.
    fields: list[tuple[str | None, str]]
    files: list[str] = []
    cut: bool = False


class Port(Struct):
    """The rows that the page holds of `count` items."""

    key: str
    label: str
    count: int
    rows: list[Row]


class Feed(Struct):
    """The output that an input came from."""

    key: str
    node: int
    count: int


class Run(Struct, rename="camel"):
    """One run of a node."""

    step: int
    node: int
    index: int
    state: str
    ms: float
    why: str
    error: Failure | None
    # The output key and the index of the item that it failed on.
    culprit: tuple[str, int] | None
    warnings: list[str]
    tries: int
    failed_tries: list[str]
    cells: CellUsage
    log_lines: int
    logs: list[str]
    inputs: list[Feed | None]
    # What a sub-node was asked, which is no node's output.
    question: Port | None
    outputs: list[Port]


def describe_runs(history: History, sample: Sample, numbers: dict[str, int]) -> Iterator[Run]:
    """The sample's runs, in the order that they ran."""
    steps = [(node, run) for node, run in history.steps if run in sample.runs[node]]
    share = PAGE_TEXT // (sum(map(len, sample.items.values())) + len(steps) or 1)
    item_text = min(max(share, MIN_ITEM_TEXT), MAX_ITEM_TEXT)
    log_text = PAGE_TEXT // 4 // (len(steps) or 1)
    writer = _Writer(history, sample, numbers, Order(history), item_text, log_text)
    return (writer.run(node, run) for node, run in steps)


def shortened(failure: Failure | None) -> Failure | None:
    if failure is None:
        return None
    description = failure.description and clipped(failure.description, LINE_TEXT)
    return replace(failure, message=clipped(failure.message, LINE_TEXT), description=description)


@dataclass
class _Writer:
    history: History
    sample: Sample
    numbers: dict[str, int]
    order: Order
    item_text: int
    log_text: int

    def run(self, node: str, index: int) -> Run:
        history, record = self.history, self.history.runs[node][index]
        culprit = culprit_of(history, node, index)
        sources = [] if history.is_sub_node(node) else record.source
        outputs = [Source(node, n, index) for n in range(len(lists_in(record.data)))]
        return Run(
            step=history.steps[node, index],
            node=self.numbers[node],
            index=index,
            state=state_of(history, node, [record]),
            ms=record.execution_time,
            why=self.order.explain(node, index),
            error=shortened(record.error),
            culprit=culprit and (key_of(history, culprit[0]), culprit[1]),
            warnings=[clipped(text, LINE_TEXT) for text in history.warnings(node, record)],
            tries=record.tries,
            failed_tries=[clipped(message, LINE_TEXT) for message in record.failed_tries],
            cells=record.cells,
            log_lines=len(record.logs),
            logs=self._logs(record.logs),
            inputs=[self._feed(source) if source else None for source in sources],
            question=self._question(record),
            outputs=[self._output(source) for source in outputs],
        )

    def _logs(self, lines: list[str]) -> list[str]:
        half = min(max(self.log_text // MIN_ITEM_TEXT, 10), LOG_LINES) // 2
        if (gap := len(lines) - 2 * half) > 1:
            lines = [*lines[:half], f"… {gap:,} lines left out …", *lines[-half:]]
        width = min(max(self.log_text // (len(lines) or 1), MIN_ITEM_TEXT), LINE_TEXT)
        return [clipped(line, width) for line in lines]

    def _feed(self, source: Source) -> Feed:
        count = len(self.history.items(source))
        return Feed(key_of(self.history, source), self.numbers[source.node], count)

    def _question(self, record: RunRecord) -> Port | None:
        asked = next(iter(lists_in(record.input_override)), None)
        if asked is None:
            return None
        return self._port("", "", asked, range(min(len(asked), ITEMS_PER_OUTPUT)))

    def _output(self, source: Source) -> Port:
        indexes = sorted(self.sample.items.get(source, ()))
        key, label = (
            key_of(self.history, source),
            self.history.output_name(source.node, source.output),
        )
        return self._port(key, label, self.history.items(source), indexes)

    def _port(self, key: str, label: str, items: Sequence[Item], indexes: Iterable[int]) -> Port:
        return Port(key, label, len(items), [_row(n, items[n], self.item_text) for n in indexes])


def _row(index: int, item: Item, room: int) -> Row:
    files = [_describe_file(name, file) for name, file in (item.binary or {}).items()]
    if not (isinstance(item.json, dict) and item.json):
        text, cut = excerpt(item.json, room, indented=True)
        return Row(index, [(None, text)], files, cut)
    row = Row(index, [], files)
    for done, (name, value) in enumerate(item.json.items()):
        if room <= 0:
            row.cut = True
            break
        # One long value leaves room for the fields after it.
        limit = max(room - MIN_VALUE_TEXT * (len(item.json) - done - 1), room // 4, MIN_VALUE_TEXT)
        text, cut = excerpt(value, limit, indented=True)
        title = clipped(str(name), MIN_ITEM_TEXT)
        row.fields.append((title, text))
        row.cut |= cut
        room -= len(title) + len(text)
    return row


def _describe_file(name: str, file: Binary) -> str:
    facts = ", ".join(
        str(fact) for fact in (file.file_name, file.mime_type, file.file_size) if fact
    )
    return clipped(f"{name}: {facts}", MIN_ITEM_TEXT)
