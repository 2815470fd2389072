"""Keeps blank cells of one flavour ready, and hands cells to the tasks that wait for one."""

import asyncio
from collections import deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from taskcell_runner.cell import Cell
from taskcell_runner.errors import CannotStartCell
from taskcell_runner.fork_server import ForkServer
from taskcell_runner.runtimes.recipe import Recipe

_START_SECONDS = 30


@dataclass(eq=False)
class _Waiter:
    owner: Hashable
    rank: int
    cell: asyncio.Future[Cell]
    takes_blank: bool = False


class Shelf:
    def __init__(self, make_recipe: Callable[[], Recipe]) -> None:
        self._blanks: deque[Cell] = deque()
        self._waiters: list[_Waiter] = []
        self._cells: set[Cell] = set()
        self._starting = 0
        self._stocked = True
        self._server: ForkServer | None = None
        self._recipe: Recipe | None = None
        self._work: set[asyncio.Task[None]] = set()
        self._opening = asyncio.create_task(self._open(make_recipe))

    @property
    def is_broken(self) -> bool:
        return self._server.has_ended if self._server else self._opening.done()

    async def ordered(self) -> None:
        """Wait until the fork server has been asked for the first blanks."""
        await self._opening
        await asyncio.sleep(0)

    async def take(self, owner: Hashable, rank: int, patience: float) -> Cell:
        """One of `owner`'s cells that comes free or, after `patience` seconds, a blank.

        Low ranks go first.
        """
        if not patience and (cell := self._take_blank()):
            return cell
        loop = asyncio.get_running_loop()
        waiter = _Waiter(owner, rank, loop.create_future())
        self._waiters.append(waiter)
        timer = loop.call_later(patience, self._settle_for_blank, waiter)
        try:
            return await waiter.cell
        except asyncio.CancelledError:
            if waiter in self._waiters:
                self._waiters.remove(waiter)
            elif not waiter.cell.cancelled() and not waiter.cell.exception():
                waiter.cell.result().kill()
            raise
        finally:
            timer.cancel()
            self._stop_if_unused()

    def offer(self, cell: Cell, owner: Hashable | None) -> bool:
        """Give a cell to a task that waits and may have it: any task, if it has no owner."""
        waiting = (
            waiter
            for waiter in self._waiters
            if (waiter.takes_blank if owner is None else waiter.owner == owner)
            and not waiter.cell.done()
        )
        if waiter := min(waiting, key=lambda w: w.rank, default=None):
            self._waiters.remove(waiter)
            waiter.cell.set_result(cell)
        return waiter is not None

    def restock(self) -> None:
        if not (self._server and self._recipe):
            return
        spares = self._recipe.spares
        takers = sum(waiter.takes_blank for waiter in self._waiters)
        wanted = takers + (spares if self._stocked else 0) - len(self._blanks)
        # Starting a few at a time lets a burst be served by the cells that it frees.
        while self._starting < min(wanted, spares + 1):
            self._starting += 1
            work = asyncio.create_task(self._start_one(self._server, self._recipe))
            self._work.add(work)
            work.add_done_callback(self._work.discard)

    def retire(self) -> None:
        """Keep no more blanks, and stop the fork server once its last cell has ended."""
        self._stocked = False
        while self._blanks:
            self._blanks.pop().kill()
        self._stop_if_unused()

    @property
    def is_finished(self) -> bool:
        is_in_use = self._stocked or self._work or self._cells or self._waiters
        return not is_in_use and self._opening.done()

    async def close(self) -> None:
        self.retire()
        await self._opening
        while self._work or self._cells:
            for cell in self._cells:
                cell.kill()
            await asyncio.wait([*self._work, *(cell.death for cell in self._cells)], timeout=0.05)
        self._stop_if_unused()

    def _take_blank(self) -> Cell | None:
        while self._blanks:
            if (cell := self._blanks.popleft()).is_ready:
                return cell
        return None

    def _settle_for_blank(self, waiter: _Waiter) -> None:
        waiter.takes_blank = True
        if cell := self._take_blank():
            self._shelve(cell)
        else:
            self.restock()

    async def _open(self, make_recipe: Callable[[], Recipe]) -> None:
        try:
            self._recipe = await asyncio.to_thread(make_recipe)
            self._server = ForkServer(self._recipe)
        except Exception as error:  # a package's manifest can hold anything
            self._fail_waiters(CannotStartCell(f"the fork server did not start: {error}"))
        self.restock()
        self._stop_if_unused()

    async def _start_one(self, server: ForkServer, recipe: Recipe) -> None:
        try:
            cell = await Cell.fork(server, recipe)
            self._cells.add(cell)
            cell.death.add_done_callback(lambda _: self._forget(cell))
            await cell.started(_START_SECONDS)
        except (CannotStartCell, OSError) as error:
            self._starting -= 1
            self._fail_waiters(CannotStartCell(str(error)))  # and no restocking, which would spin
        else:
            self._starting -= 1
            self._shelve(cell)
        self._stop_if_unused()

    def _shelve(self, cell: Cell) -> None:
        if self.offer(cell, None):
            self.restock()
        elif self._stocked:
            self._blanks.append(cell)
        else:
            cell.kill()

    def _fail_waiters(self, error: CannotStartCell) -> None:
        while self._waiters:
            if not (waiter := self._waiters.pop()).cell.done():
                waiter.cell.set_exception(error)

    def _forget(self, cell: Cell) -> None:
        self._cells.discard(cell)
        self._stop_if_unused()

    def _stop_if_unused(self) -> None:
        if self._server and not (self._stocked or self._cells or self._starting or self._waiters):
            self._server.stop()
