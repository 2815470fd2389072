"""Moves the data of large, finished runs to the disk, so that a long chain holds only its end.

Their items stay in the state, with their links, and read their `json` back if anything asks.
"""

import asyncio
import mmap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain, pairwise
from typing import Any, NamedTuple

import msgspec

from taskcell.heap import give_back
from taskcell.home import home
from taskcell_engine.hooks import Hooks
from taskcell_engine.items import Item, JsonObject, Pairing
from taskcell_engine.state import RunRecord, Step
from taskcell_engine.surroundings import Scene

# As JSON: how much an execution holds before it spills any, and the least that is worth a file.
HELD_BYTES = 64 << 20
LEAST_BYTES = 8 << 20
# A run that is quicker than this, in milliseconds, and gives few items is not worth measuring.
QUICK_RUN = 10

_MANY_ITEMS = 1000
_BLOCK_BYTES = 256 << 10
_SAMPLES = 8
_NOT_JSON = (TypeError, ValueError, RecursionError)


class _Block:
    """The `json` of a few neighbouring items. Once read, it is kept."""

    def __init__(self, compressed: memoryview) -> None:
        self._compressed = compressed

    @cached_property
    def values(self) -> list[JsonObject]:
        from taskcell_engine.compression import decompress

        return msgspec.json.decode(decompress(bytes(self._compressed)), type=list[Any])


class _Spilled(Item, frozen=True, gc=False):
    """Its first field holds a `_Block`, which no encoder accepts: `linked` gives a plain copy."""

    place: int = 0

    @property  # type: ignore[misc]
    def json(self) -> JsonObject:
        block: _Block = vars(Item)["json"].__get__(self)
        return block.values[self.place]


class _Output(NamedTuple):
    items: list[Item]
    size: int


class Spiller(Hooks):
    """For one execution and its sub-workflows."""

    def __init__(self) -> None:
        self._large: list[_Output] = []
        # Nearly every run has the same links, so those that have been spilled share them.
        self._links: dict[Pairing, Pairing] = {}
        self._running: dict[str, Scene] = {}

    async def execution_started(self, scene: Scene) -> None:
        self._running[scene.execution.id] = scene

    async def execution_finished(self, scene: Scene) -> None:
        self._running.pop(scene.execution.id, None)

    async def node_finished(self, scene: Scene, step: Step, record: RunRecord) -> None:
        execution = scene.execution
        outputs = record.data.main if record.data and execution.status == "running" else ()
        sized = [
            _Output(items, size)
            for items in outputs
            if items
            and (record.execution_time >= QUICK_RUN or len(items) >= _MANY_ITEMS)
            and step.node not in execution.data.result_data.pin_data
            and (size := _estimate_bytes(items)) >= LEAST_BYTES
        ]
        self._large += sized
        if sized and sum(output.size for output in self._large) > HELD_BYTES:
            in_use = _in_use(record, self._running.values())
            large, self._large, unused = self._large, [], list[_Output]()
            for output in large:
                is_in_use = any(id(item.json) in in_use for item in _samples(output.items))
                (self._large if is_in_use else unused).append(output)
            if unused:
                await _spill(scene, unused, self._links)


def _in_use(record: RunRecord, scenes: Iterable[Scene]) -> set[int]:
    """The identity of each `json` that has yet to be read, or that a node has just given."""
    lists = [items for scene in scenes for items in _yet_to_be_read(scene)]
    lists += record.data.main if record.data else ()
    distinct = {id(items): items for items in lists if items}.values()
    return {id(item.json) for items in distinct for item in items}


def _yet_to_be_read(scene: Scene) -> Iterator[list[Item] | None]:
    state = scene.execution.data
    todo = state.execution_data
    for step in chain(todo.stack, *todo.waiting.values()):
        yield from step.data.main
    for held in todo.held_items.values():
        yield from held.values()
    # What a sub-workflow returns is traced back to its first run.
    if scene.depth and (runs := next(iter(state.result_data.run_data.values()), None)):
        yield runs[0].output(0)


async def _spill(scene: Scene, outputs: Sequence[_Output], links: dict[Pairing, Pairing]) -> None:
    for items, _ in outputs:
        await scene.services.keeper.let_go(items)
    # Should the disk be full, or the items not be JSON, they stay where they are.
    with suppress(OSError, *_NOT_JSON):
        copies = await asyncio.to_thread(_spilled_copies, outputs, links)
        for (items, _), copy in zip(outputs, copies, strict=True):
            items[:] = copy
        give_back(sum(size for _, size in outputs))


def _samples(items: Sequence[Item]) -> Sequence[Item]:
    return items[:: len(items) // _SAMPLES + 1]


def _estimate_bytes(items: Sequence[Item]) -> int:
    values = [item.json for item in _samples(items)]
    try:
        return len(msgspec.json.encode(values)) * len(items) // len(values)
    except _NOT_JSON:
        return 0


def _spilled_copies(outputs: Sequence[_Output], links: dict[Pairing, Pairing]) -> list[list[Item]]:
    groups = list(_distinct_values(outputs))
    blocks: list[Any] = _write(groups)
    places = {
        id(value): (block, place)
        for values, block in zip(groups, blocks, strict=True)
        for place, value in enumerate(values)
    }

    def spilled(item: Item) -> Item:
        block, place = places[id(item.json)]
        return _Spilled(block, item.binary, links.setdefault(item.paired, item.paired), place)

    return [[*map(spilled, items)] for items, _ in outputs]


def _distinct_values(outputs: Sequence[_Output]) -> Iterator[list[JsonObject]]:
    """A block's worth at a time. What nodes only passed on stays shared, as it was in memory."""
    seen: set[int] = set()
    for items, size in outputs:
        new = {id(item.json): item.json for item in items if id(item.json) not in seen}
        seen.update(new)
        values, count = [*new.values()], max(1, len(items) * _BLOCK_BYTES // size)
        yield from (values[start : start + count] for start in range(0, len(values), count))


def _write(groups: Sequence[list[JsonObject]]) -> list[_Block]:
    from tempfile import TemporaryFile

    from taskcell_engine.compression import compressor

    home().mkdir(0o700, parents=True, exist_ok=True)
    # /tmp is often memory. The file has no name, and ends with the last of its items.
    with TemporaryFile(dir=home()) as file:
        offsets, compress = [0], compressor()
        for values in groups:
            offsets.append(offsets[-1] + file.write(compress(msgspec.json.encode(values))))
        file.flush()
        content = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    return [_Block(content[start:end]) for start, end in pairwise(offsets)]
