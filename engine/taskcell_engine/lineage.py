"""Finds the item at an earlier node that an item descends from.

Answers are worked out for a whole output at a time and kept for the execution, since finished runs
never change. So each link is followed once per node asked about, however many loop runs ask.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import TypeAlias

from taskcell_engine.errors import ExpressionError, NodeError
from taskcell_engine.items import Item, Link, Source
from taskcell_engine.state import RunRecord

# The ancestor, or why there is none. Only an ExpressionError stops an expression's node.
Match: TypeAlias = Item | NodeError
# An output, and the index of an item on it.
Place: TypeAlias = tuple[Source, int]


class Lineage:
    """The ancestry within one execution's run data."""

    def __init__(self, run_data: Mapping[str, Sequence[RunRecord]]) -> None:
        self._run_data = run_data
        self._traces: dict[str, _Trace] = {}

    def ancestors(self, source: Source, node: str) -> Sequence[Match]:
        """For each item at `source`, its ancestor at `node`, linked to its place there."""
        if node not in self._traces:
            self._traces[node] = _Trace(self._run_data, node)
        return self._traces[node].resolve(source)

    def parents(self, source: Source, indexes: Iterable[int]) -> dict[int, list[Place]]:
        """For these items at `source`, all that they were made from, one run further back."""
        run = self._run_data[source.node][source.run]
        items = run.output(source.output)

        @cache
        def size(parent: Source) -> int:
            earlier = _earlier_run(self._run_data, parent, run)
            return len(earlier.output(parent.output)) if earlier else 0

        def places(item: Item) -> list[Place]:
            return [
                (parent, link.item)
                for link, parent in _origins(item.links, run.source)
                if parent and 0 <= link.item < size(parent)
            ]

        return {index: places(items[index]) if index < len(items) else [] for index in indexes}


def linked_to(source: Source, items: Sequence[Item]) -> list[Item]:
    """The items at `source`, each linked to its place there."""
    return [Item(item.json, item.binary, Link(i, 0, source)) for i, item in enumerate(items)]


def spelled_out(item: Item) -> Item:
    """The item, with no bare number for a link."""
    if isinstance(item.paired, int):
        return item.linked(Link(item.paired))
    return item.linked(item.links if isinstance(item.paired, tuple) else item.paired)


def _find_run(run_data: Mapping[str, Sequence[RunRecord]], source: Source) -> RunRecord | None:
    runs = run_data.get(source.node, ())
    return runs[source.run] if 0 <= source.run < len(runs) else None


def _earlier_run(
    run_data: Mapping[str, Sequence[RunRecord]], source: Source, later: RunRecord
) -> RunRecord | None:
    """A script can write any link. Following only earlier runs rules out cycles."""
    run = _find_run(run_data, source)
    return run if run and run.execution_index < later.execution_index else None


def _origins(
    links: Sequence[Link], inputs: Sequence[Source | None]
) -> list[tuple[Link, Source | None]]:
    """Each link to an input that exists, with the output that it points into."""
    return [
        (link, link.source or inputs[link.input]) for link in links if 0 <= link.input < len(inputs)
    ]


class _Trace:
    """The way back to one node."""

    def __init__(self, run_data: Mapping[str, Sequence[RunRecord]], target: str) -> None:
        self._run_data = run_data
        self._target = target
        self._matches: dict[Source, Sequence[Match]] = {}

    def resolve(self, wanted: Source) -> Sequence[Match]:
        # A stack, as a long loop makes chains too deep to recurse.
        pending = [wanted]
        while pending:
            source = pending[-1]
            if source in self._matches:
                pending.pop()
            elif missing := set(self._parents(source)).difference(self._matches):
                pending += missing
            else:
                self._matches[source] = self._trace(source)
        return self._matches[wanted]

    def _parents(self, source: Source) -> Iterator[Source]:
        run = _find_run(self._run_data, source)
        if run is None or source.node == self._target:
            return
        named = {
            link.source
            for item in run.output(source.output)
            if not isinstance(item.paired, int)
            for link in item.links
        }
        for parent in named.union(run.source):
            if parent and _earlier_run(self._run_data, parent, run):
                yield parent

    def _trace(self, source: Source) -> Sequence[Match]:
        run = _find_run(self._run_data, source)
        if run is None:
            return []
        items = run.output(source.output)
        if source.node == self._target:
            return linked_to(source, items)
        first = self._matches.get(run.source[0], ()) if run.source and run.source[0] else ()
        size = len(first)
        faults = _Faults(source.node, self._target)
        return [
            first[paired]
            if isinstance(paired := item.paired, int) and 0 <= paired < size
            else self._agree(item.links, run.source, faults)
            for item in items
        ]

    def _agree(
        self, links: Sequence[Link], inputs: Sequence[Source | None], faults: "_Faults"
    ) -> Match:
        """The one ancestor that the links lead to. Those that lead nowhere do not count."""
        if not links:
            return faults.unlinked
        matches = [self._follow(link, source, faults) for link, source in _origins(links, inputs)]
        found = [match for match in matches if isinstance(match, Item)]
        if not found:
            return matches[0] if matches else faults.unrelated
        return found[0] if all(match is found[0] for match in found) else faults.ambiguous

    def _follow(self, link: Link, source: Source | None, faults: "_Faults") -> Match:
        if source is None:
            return faults.misdirected
        matches = self._matches.get(source, ())
        if 0 <= link.item < len(matches):
            return matches[link.item]
        return faults.misdirected if source.node == self._target else faults.dangling


class _Faults:
    """The ways in which one node can break the chain to another."""

    def __init__(self, culprit: str, target: str) -> None:
        self._culprit, self._target = culprit, target
        self._made: dict[str, NodeError] = {}

    @property
    def unlinked(self) -> NodeError:
        return self._fault(
            "did not say which input item each of its items comes from. In a script, return "
            "{json: ..., pairedItem: INDEX_OF_THE_INPUT_ITEM}"
        )

    @property
    def ambiguous(self) -> NodeError:
        return self._fault(
            "made one item out of several, so more than one matches. Copy the fields you need "
            "onto the items before that node"
        )

    @property
    def misdirected(self) -> NodeError:
        return self._fault(_BAD_LINK)

    @property
    def dangling(self) -> NodeError:
        return self._fault(_BAD_LINK, fatal=False)

    @property
    def unrelated(self) -> NodeError:
        return self._fault(
            "began this item's history, which does not pass through that node. Refer to a node "
            "on the item's own branch",
            fatal=False,
        )

    def _fault(self, cause: str, fatal: bool = True) -> NodeError:
        key = f"{fatal}{cause}"
        if key not in self._made:
            message = (
                f"Cannot find the matching item of '{self._target}': '{self._culprit}' {cause}, "
                f"or pick an item with $('{self._target}').first(), .last() or .all()[INDEX]"
            )
            self._made[key] = (
                ExpressionError(message) if fatal else NodeError(message, type="TypeError")
            )
        return self._made[key]


_BAD_LINK = (
    "linked an item to an input item that does not exist. Correct the pairedItem that it returns"
)
