"""Combining items by their position, or each with each."""

from functools import reduce
from itertools import zip_longest

from taskcell_engine.node import Binary, Item, Link, NodeRun, Outputs
from taskcell_engine.nodes._joins import limit_pairs
from taskcell_engine.nodes.merge.clashes import Clashes


def links(*items: Item) -> tuple[int | Link, ...]:
    """The places that these input items have."""
    return tuple([item.paired for item in items if isinstance(item.paired, (int, Link))])


def combine(clashes: Clashes, under: Item, over: Item) -> Item:
    return Item(clashes.overlay(under.json, over.json), _files(under, over), links(under, over))


def all_pairs(run: NodeRun, inputs: Outputs) -> list[Item]:
    clashes = Clashes.of(run)
    return cross(clashes, *_weaker_first(clashes, inputs))


def cross(clashes: Clashes, outer: list[Item], inner: list[Item]) -> list[Item]:
    limit_pairs(len(outer) * len(inner), outer, inner)
    return [combine(clashes, under, over) for under in outer for over in inner]


def two_by_position(run: NodeRun, inputs: Outputs) -> list[Item]:
    """Version 2, where an input that is empty lets the other through."""
    if not all(inputs):
        return inputs[0] + inputs[1]
    clashes = Clashes.of(run)
    weaker, stronger = _weaker_first(clashes, inputs)
    paired = zipped(clashes, weaker, stronger)
    if run.param("options.includeUnpaired"):
        return paired + weaker[len(paired) :] + stronger[len(paired) :]
    return paired


def zipped(clashes: Clashes, weaker: list[Item], stronger: list[Item]) -> list[Item]:
    return [combine(clashes, *pair) for pair in zip(weaker, stronger, strict=False)]


def by_position(run: NodeRun, inputs: Outputs) -> list[Item]:
    """As in n8n, the preferred input is laid on top once more, without any suffix."""
    clashes = Clashes.of(run, len(inputs))
    layers = [*clashes.label(inputs), inputs[clashes.preferred]]
    end = -1 if layers[-1] is layers[-2] else None
    if run.param("options.includeUnpaired"):
        rows = list(zip_longest(*layers, fillvalue=Item({})))
    else:
        rows = list(zip(*layers, strict=False))
    return [
        Item(reduce(clashes.overlay, [item.json for item in row[:end]]), _files(*row), links(*row))
        for row in rows
    ]


def _weaker_first(clashes: Clashes, inputs: Outputs) -> Outputs:
    labelled = clashes.label(inputs)
    return labelled[::-1] if clashes.preferred == 0 else labelled


def _files(*items: Item) -> dict[str, Binary] | None:
    files = None
    for item in items:
        if item.binary:
            files = {**(files or {}), **item.binary}
    return files
