"""Cells that have served an owner and wait for its next task, within a budget of memory."""

import asyncio
from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from taskcell_runner.cell import Cell

_FREEZE_AFTER_SECONDS = 0.2
_EVICT_AFTER_SECONDS = 600


class _Stay(NamedTuple):
    owner: Hashable
    size: int
    timer: asyncio.TimerHandle


class IdleCells:
    def __init__(self, budget_bytes: int) -> None:
        self._room = budget_bytes
        self._stays: dict[Cell, _Stay] = {}  # the longest idle first
        self._by_owner: defaultdict[Hashable, list[Cell]] = defaultdict(list)

    def keep(self, cell: Cell, owner: Hashable, size: int) -> None:
        timer = asyncio.get_running_loop().call_later(_FREEZE_AFTER_SECONDS, self._freeze, cell)
        self._stays[cell] = _Stay(owner, size, timer)
        self._by_owner[owner].append(cell)
        self._room -= size
        while self._room < 0:
            self._evict(next(iter(self._stays)))

    def take(self, owner: Hashable) -> Cell | None:
        """The owner's most recently used cell that is ready. Those that are not are hurried."""
        for cell in reversed(self._by_owner.get(owner, ())):
            if cell.is_ready:
                self.release(cell)
                return cell
            cell.prepare()
        return None

    def release(self, cell: Cell) -> None:
        owner, size, timer = self._stays.pop(cell)
        timer.cancel()
        self._room += size
        self._by_owner[owner].remove(cell)
        if not self._by_owner[owner]:
            del self._by_owner[owner]

    def clear(self) -> None:
        for cell in list(self._stays):
            self._evict(cell)

    def _freeze(self, cell: Cell) -> None:
        """Nothing watches an idle cell, so it is stopped: then it can neither spin nor grow."""
        cell.freeze()
        footprint, stay = cell.process.footprint(), self._stays[cell]
        if not (cell.is_ready and footprint and footprint.owned <= 2 * stay.size):
            self._evict(cell)
            return
        timer = asyncio.get_running_loop().call_later(_EVICT_AFTER_SECONDS, self._evict, cell)
        self._stays[cell] = stay._replace(timer=timer)

    def _evict(self, cell: Cell) -> None:
        self.release(cell)
        cell.kill()
