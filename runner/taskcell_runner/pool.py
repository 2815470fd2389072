"""Finds each task a cell: one that its owner has used, else a blank one. Never another owner's."""

import asyncio
import os
from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from taskcell.v1.runner_pb2 import Assign
from taskcell.v1.task_pb2 import Language
from taskcell_runner.cell import Cell
from taskcell_runner.idle import IdleCells
from taskcell_runner.runtimes.recipe import Flavour, Runtime
from taskcell_runner.shelf import Shelf

_MAX_SHELVES = 16
# Killing and forking compete for the CPU with the reply, so they let it go first.
_CHORE_DELAY_SECONDS = 0.001
# So does preparing, after a large task: its reply needs every core, as does collecting its garbage.
_LARGE_OUTPUT_BYTES, _REPLY_BYTES_A_SECOND = 1 << 20, 700 << 20
# More cells than cores only slow an owner's short tasks, so it first waits this long for its own.
_PATIENCE_SECONDS = 0.03


class Owner(NamedTuple):
    """What a cell is bound to from its first task on."""

    language: Language.ValueType
    flavour: Flavour
    tenant: str
    isolation_key: str
    memory_mib: int


class Pool:
    def __init__(self, runtimes: Mapping[Language.ValueType, Runtime], idle_bytes: int) -> None:
        self._runtimes = runtimes
        self._idle = IdleCells(idle_bytes)
        self._shelves: dict[tuple[Language.ValueType, Flavour], Shelf] = {}  # least recent first
        self._retired: list[Shelf] = []
        self._bound: Counter[Owner] = Counter()
        self._cores = len(os.sched_getaffinity(0))
        self._plain: set[tuple[Language.ValueType, Flavour]] = set()

    def owner_of(self, assign: Assign) -> Owner:
        task, memory_mib = assign.task, assign.task.limits.memory_mib
        flavour = self._runtimes[task.language].flavour(task.code, assign.packages, memory_mib)
        return Owner(task.language, flavour, assign.tenant, task.isolation_key, memory_mib)

    def plain_shelf(self, language: Language.ValueType, memory_mib: int) -> Shelf:
        """The one for scripts that import no package. Asking for it keeps it stocked for good."""
        flavour = self._runtimes[language].flavour("", (), memory_mib)
        self._plain.add((language, flavour))
        return self._shelf(language, flavour)

    async def take(self, owner: Owner, rank: int, *, is_kept: bool) -> Cell:
        """`is_kept` says whether it may be kept for the owner afterwards."""
        if cell := self._idle.take(owner):
            return cell
        shelf = self._shelf(owner.language, owner.flavour)
        has_enough = self._bound[owner] > self._cores
        cell = await shelf.take(owner, rank, _PATIENCE_SECONDS if has_enough else 0)
        if not cell.has_served:
            asyncio.get_running_loop().call_later(2 * _CHORE_DELAY_SECONDS, shelf.restock)
            if is_kept:
                self._bound[owner] += 1
                cell.death.add_done_callback(lambda _: self._unbind(owner))
        return cell

    def keep(
        self, cell: Cell, owner: Owner, size: int, *, output_bytes: int, is_busy: bool
    ) -> None:
        """A runner that `is_busy` with other tasks has no core to set aside for preparing."""
        cell.on_ready = partial(self._offer, cell, owner)
        self._idle.keep(cell, owner, size)
        prepare = partial(cell.prepare, on_another_core=not is_busy)
        if is_busy or output_bytes < _LARGE_OUTPUT_BYTES:
            prepare()
        else:
            asyncio.get_running_loop().call_later(output_bytes / _REPLY_BYTES_A_SECOND, prepare)

    def discard(self, cell: Cell) -> None:
        cell.is_doomed = True
        asyncio.get_running_loop().call_later(_CHORE_DELAY_SECONDS, cell.kill)

    async def close(self) -> None:
        self._idle.clear()
        await asyncio.gather(
            *(shelf.close() for shelf in (*self._shelves.values(), *self._retired))
        )

    def _unbind(self, owner: Owner) -> None:
        self._bound[owner] -= 1
        if not self._bound[owner]:
            del self._bound[owner]

    def _offer(self, cell: Cell, owner: Owner) -> None:
        shelf = self._shelves.get((owner.language, owner.flavour))
        if shelf and shelf.offer(cell, owner):
            self._idle.release(cell)

    def _shelf(self, language: Language.ValueType, flavour: Flavour) -> Shelf:
        shelf = self._shelves.pop((language, flavour), None)
        if shelf and shelf.is_broken:
            self._retire(shelf)
            shelf = None
        shelf = shelf or Shelf(partial(self._runtimes[language].recipe, flavour))
        self._shelves[language, flavour] = shelf
        if len(self._shelves) > _MAX_SHELVES:
            oldest = next(key for key in self._shelves if key not in self._plain)
            self._retire(self._shelves.pop(oldest))
        return shelf

    def _retire(self, shelf: Shelf) -> None:
        shelf.retire()
        self._retired = [old for old in (*self._retired, shelf) if not old.is_finished]
