"""Packs the ancestry of a page's items into ranges, which makes 100,000 links as small as one."""

from collections.abc import Iterator

from msgspec import Struct

from taskcell_engine.items import Source
from taskcell_engine.picture.history import History, Hop
from taskcell_engine.picture.sample import Sample

# Past this, only the runs on the page keep their links, and only if those are few.
MAX_SPANS = 150_000
_FEW = 1_000


class Span(Struct, array_like=True):
    """Items that come one each from as many parents, or one item that comes from them all."""

    first: int
    count: int
    parent: str
    parent_first: int
    parent_count: int

    def extend(self, index: int, parent_index: int) -> bool:
        """Take in one more link, if it continues this span."""
        if parent_index != self.parent_first + self.parent_count:
            return False
        if self.count == self.parent_count and index == self.first + self.count:
            self.count += 1
        elif self.count > 1 or index != self.first:
            return False
        self.parent_count += 1
        return True


class Links(Struct, omit_defaults=True, rename="camel"):
    """Where the items of one output come from."""

    key: str
    node: int
    run: int
    output: int
    label: str
    spans: list[Span]
    # Said of an item that no span holds.
    dead_end: str = ""


def key_of(history: History, source: Source) -> str:
    return f"{history.record(source).execution_index}.{source.output}"


def pack_links(history: History, sample: Sample, numbers: dict[str, int]) -> Iterator[Links]:
    """Latest first, so that one pass over them follows any item to its end."""
    room = MAX_SPANS
    for hop in history.trail(sample.items):
        source, spans = hop.source, _spans(history, hop)
        if len(spans) <= room or (source in sample.items and len(spans) <= _FEW):
            room -= len(spans)
            end = "" if all(hop.parents.values()) else history.dead_end(source)
            key = key_of(history, source)
            label = history.output_name(source.node, source.output)
            yield Links(key, numbers[source.node], source.run, source.output, label, spans, end)


def _spans(history: History, hop: Hop) -> list[Span]:
    spans: list[Span] = []
    latest: dict[Source, Span] = {}
    for index, places in hop.parents.items():
        for parent, parent_index in places:
            span = latest.get(parent)
            if span is None or not span.extend(index, parent_index):
                latest[parent] = Span(index, 1, key_of(history, parent), parent_index, 1)
                spans.append(latest[parent])
    return spans
