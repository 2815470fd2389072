"""Chooses which runs and items a page holds, so that its size does not follow the execution's."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from taskcell_engine.items import Source
from taskcell_engine.lineage import Place
from taskcell_engine.picture.history import History, lists_in

# Each pair is the most for one node or output, and the whole page's, which the nodes share.
RUNS_PER_NODE, RUNS = 100, 1_000
ITEMS_PER_OUTPUT, ITEMS = 250, 10_000
# Ancestors of those come on top, up to so many times as much.
ANCESTOR_FACTOR = 3
PARENTS_PER_ITEM = 3


@dataclass
class Sample:
    """By node, the indexes of runs; by output, those of items."""

    runs: dict[str, set[int]] = field(default_factory=dict)
    items: dict[Source, set[int]] = field(default_factory=dict)

    def add(self, source: Source, indexes: Sequence[int]) -> None:
        self.runs.setdefault(source.node, set()).add(source.run)
        self.items.setdefault(source, set()).update(indexes)


def take_sample(history: History) -> Sample:
    """The first, last and troubled runs, their first items, and the ancestors of those."""
    nodes = len(history.runs) or 1
    runs_each = min(max(RUNS // nodes, 4), RUNS_PER_NODE)
    sample = Sample({node: _notable(history, node, runs_each) for node in history.runs})
    chosen = [(node, run) for node, runs in sample.runs.items() for run in sorted(runs)]
    for node, run in chosen:
        if culprit := culprit_of(history, node, run):
            sample.add(culprit[0], [culprit[1]])
    for node, run in chosen:
        items_each = min(max(ITEMS // nodes // len(sample.runs[node]), 5), ITEMS_PER_OUTPUT)
        for output, items in enumerate(lists_in(history.runs[node][run].data)):
            sample.add(Source(node, output, run), range(min(len(items), items_each)))
    _add_ancestors(history, sample, runs_each * ANCESTOR_FACTOR, ITEMS * ANCESTOR_FACTOR // nodes)
    return sample


def culprit_of(history: History, node: str, run: int) -> Place | None:
    """The input item that a run failed on."""
    record = history.runs[node][run]
    index = record.error.item_index if record.error else None
    if index is None or history.is_sub_node(node):
        return None
    source = next((s for s in record.source if s and history.items(s)), None)
    return (source, index) if source and 0 <= index < len(history.items(source)) else None


def _notable(history: History, node: str, count: int) -> set[int]:
    records = history.runs[node]
    indexes = range(len(records))
    failed = [n for n in indexes if records[n].error]
    troubled = [n for n in indexes if history.is_troubled(node, records[n])]
    return {*indexes[: count // 2], *indexes[-count // 2 :], *[*failed, *troubled][:count]}


def _add_ancestors(history: History, sample: Sample, runs_each: int, items_each: int) -> None:
    added: Counter[str] = Counter()
    for source, parents in history.trail(sample.items, PARENTS_PER_ITEM):
        runs = sample.runs[source.node]
        if source.run in runs or len(runs) < runs_each:
            new = [index for index in parents if index not in sample.items.get(source, ())]
            room = min(items_each - added[source.node], ITEMS_PER_OUTPUT * ANCESTOR_FACTOR)
            sample.add(source, new[:room])
            added[source.node] += len(new[:room])
