"""Moves the data of large, finished runs to the disk, so that a long chain holds only its end.

Their items stay in the state, with their links, and read their `json` back if anything asks.
"""

import asyncio
import mmap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from typing import Any

import msgspec

from taskcell.home import home
from taskcell_engine.hooks import Hooks
from taskcell_engine.items import Item, JsonObject
from taskcell_engine.state import ExecutionData, RunRecord, Step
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


class _Place(msgspec.Struct, frozen=True, gc=False):
    block: _Block
    index: int


class _Spilled(Item, frozen=True, gc=False):
    """Its first field holds a `_Place`, which no encoder accepts: `linked` gives a plain copy."""

    @property  # type: ignore[misc]
    def json(self) -> JsonObject:
        place: _Place = vars(Item)["json"].__get__(self)
        return place.block.values[place.index]


class Spiller(Hooks):
    """For one execution and its sub-workflows."""

    def __init__(self) -> None:
        self._large: list[tuple[list[Item], int]] = []

    async def node_finished(self, scene: Scene, step: Step, record: RunRecord) -> None:
        execution = scene.execution
        outputs = record.data.main if record.data and execution.status == "running" else ()
        sized = [
            (items, size)
            for items in outputs
            if items
            and (record.execution_time >= QUICK_RUN or len(items) >= _MANY_ITEMS)
            and step.node not in execution.data.result_data.pin_data
            and (size := _estimate_bytes(items)) >= LEAST_BYTES
        ]
        self._large += sized
        if sized and sum(size for _, size in self._large) > HELD_BYTES:
            in_use = _in_use(record, execution.data.execution_data)
            large, self._large = self._large, []
            for items, size in large:
                if any(id(item.json) in in_use for item in _samples(items)):
                    self._large.append((items, size))
                else:
                    await _spill(scene, items, size)


def _in_use(record: RunRecord, todo: ExecutionData) -> set[int]:
    """The identity of each `json` that a node has yet to read, or has just given."""
    steps = [*todo.stack, *(step for queue in todo.waiting.values() for step in queue)]
    lists = [items for step in steps for items in step.data.main]
    lists += (items for held in todo.held_items.values() for items in held.values())
    lists += record.data.main if record.data else ()
    distinct = {id(items): items for items in lists if items}.values()
    return {id(item.json) for items in distinct for item in items}


async def _spill(scene: Scene, items: list[Item], size: int) -> None:
    await scene.services.keeper.let_go(items)
    # Should the disk be full, or the items not be JSON, they stay where they are.
    with suppress(OSError, *_NOT_JSON):
        per_block = max(1, len(items) * _BLOCK_BYTES // size)
        items[:] = await asyncio.to_thread(_write, items, per_block)


def _samples(items: Sequence[Item]) -> Sequence[Item]:
    return items[:: len(items) // _SAMPLES + 1]


def _estimate_bytes(items: Sequence[Item]) -> int:
    values = [item.json for item in _samples(items)]
    try:
        return len(msgspec.json.encode(values)) * len(items) // len(values)
    except _NOT_JSON:
        return 0


def _write(items: Sequence[Item], per_block: int) -> list[Item]:
    from tempfile import TemporaryFile

    from taskcell_engine.compression import compress

    home().mkdir(0o700, parents=True, exist_ok=True)
    # /tmp is often memory. The file has no name, and ends with the last of its items.
    with TemporaryFile(dir=home()) as file:
        offsets = [0]
        for start in range(0, len(items), per_block):
            values = [item.json for item in items[start : start + per_block]]
            offsets.append(offsets[-1] + file.write(compress(msgspec.json.encode(values))))
        file.flush()
        content = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    blocks = [_Block(content[start:end]) for start, end in pairwise(offsets)]
    places: Iterator[Any] = (_Place(block, n) for block in blocks for n in range(per_block))
    return [_Spilled(place, i.binary, i.paired) for i, place in zip(items, places, strict=False)]
