"""Matching the items of two inputs by their fields, for Merge and Compare Datasets."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TypeAlias

from taskcell_engine.expressions import js
from taskcell_engine.node import Group, Item, NodeError, Outputs, Rows
from taskcell_engine.nodes import _paths
from taskcell_engine.nodes._equality import Fuzzy, fingerprint

Key: TypeAlias = tuple[Hashable, ...]

# How many items a join may make, unless its inputs hold more than that.
MAX_PAIRS = 1_000_000

FIELD_PAIRS = Group(values=Rows(field1="", field2=""))


def limit_pairs(pairs: int, first: Sequence[Item], second: Sequence[Item]) -> None:
    if pairs > max(MAX_PAIRS, len(first) + len(second)):
        raise NodeError(
            f"Combining {len(first):,} items with {len(second):,} would make {pairs:,},"
            f" which is over the limit of {MAX_PAIRS:,}",
            description="Match on fields that tell the items apart, or filter the inputs first.",
        )


@dataclass(frozen=True)
class Matches:
    inputs: Outputs
    # For each item of the first input, the positions of its partners in the second.
    partners: list[Sequence[int]]
    # Every position that is among them.
    taken: set[int]

    def of(self, side: int, *, matched: bool) -> list[Item]:
        """The items of one input that have a partner, or that have none."""
        found = self.taken.__contains__ if side else self.partners.__getitem__
        return [item for at, item in enumerate(self.inputs[side]) if bool(found(at)) is matched]

    def groups(self) -> Iterable[tuple[Item, list[Item]]]:
        """Each item of the first input with its partners."""
        first, second = self.inputs
        limit_pairs(sum(map(len, self.partners)), first, second)
        for item, partners in zip(first, self.partners, strict=True):
            yield item, [second[at] for at in partners]


@dataclass(frozen=True)
class Join:
    """Which fields must be equal, and how."""

    pairs: Sequence[tuple[str, str]]
    dot_notation: bool
    fuzzy: Fuzzy | None
    first_match_only: bool

    def __post_init__(self) -> None:
        if not self.pairs or not all(one and other for one, other in self.pairs):
            raise NodeError("'Fields to Match' needs a field's name for each of the two inputs")

    def require_fields(self, items: Sequence[Item], side: int) -> None:
        """Older versions fail when no item of an input has one of the fields."""
        for pair in self.pairs:
            read = _paths.getter(pair[side], self.dot_notation)
            if all(read(item.json) is js.UNDEFINED for item in items):
                raise NodeError(f"No item of input {side + 1} has the field '{pair[side]}'")

    def match(self, first: list[Item], second: list[Item]) -> Matches:
        # Of two pairs that name the same field of the second input, the later one counts.
        counterparts = {other: one for one, other in self.pairs}
        index: dict[Key, list[int]] = {}
        for position, key in enumerate(self._keys(second, counterparts)):
            index.setdefault(key, []).append(position)
        find = _FuzzyIndex(index, self.fuzzy).get if self.fuzzy else index.get
        keys = self._keys(first, counterparts.values())
        end = 1 if self.first_match_only else None
        found = {
            key: [] if js.UNDEFINED in key else (find(key) or [])[:end]
            for key in dict.fromkeys(keys)
        }
        taken = {position for positions in found.values() for position in positions}
        return Matches([first, second], [found[key] for key in keys], taken)

    def _keys(self, items: Sequence[Item], fields: Iterable[str]) -> list[Key]:
        data = [item.json for item in items]
        readers = [_paths.getter(field, self.dot_notation) for field in fields]
        return list(zip(*(map(fingerprint, map(read, data)) for read in readers), strict=True))


def field_pairs(rows: Iterable[js.Value]) -> list[tuple[str, str]]:
    return [(js.to_string(row["field1"]), js.to_string(row["field2"])) for row in rows]


class _FuzzyIndex:
    """Finds keys one field at a time, following only the beginnings that some key has."""

    def __init__(self, index: dict[Key, list[int]], fuzzy: Fuzzy) -> None:
        self._index = index
        self._fuzzy = fuzzy
        self._beginnings = {*index, *(key[:end] for key in index for end in range(1, len(key)))}
        self._spellings: dict[Hashable, list[Hashable]] = {}
        for mark in dict.fromkeys(chain.from_iterable(index)):
            for meaning in fuzzy.stands_for(mark):
                self._spellings.setdefault(meaning, []).append(mark)

    def get(self, key: Key) -> list[int]:
        found: list[Key] = [()]
        for mark in key:
            alike = {mark, *self._fuzzy.stands_for(mark), *self._spellings.get(mark, ())}
            longer = [(*beginning, each) for beginning in found for each in alike]
            found = [beginning for beginning in longer if beginning in self._beginnings]
        return sorted([position for each in found for position in self._index[each]])
