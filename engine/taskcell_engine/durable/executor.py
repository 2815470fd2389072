"""Accepts executions and sees each through to its end, in this process or in another."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from taskcell_engine import waiting
from taskcell_engine.binary import BinaryStore
from taskcell_engine.durable import lifecycle, pauses, upkeep
from taskcell_engine.durable.chores import repeat, stop
from taskcell_engine.durable.following import Following
from taskcell_engine.durable.lifecycle import NotWaiting, WrongStatus
from taskcell_engine.durable.running import Running, Work
from taskcell_engine.durable.saved import Saved, find, load, new_id
from taskcell_engine.hooks import Hooks
from taskcell_engine.items import Item, JsonObject, Outputs
from taskcell_engine.plan import Plan
from taskcell_engine.services import Services
from taskcell_engine.store import (
    Change,
    Dispatch,
    Firing,
    Retention,
    Store,
    Summary,
    Superseded,
)
from taskcell_engine.surroundings import Scene

SWEEP_SECONDS = 1
PRUNE_SECONDS = 600


@dataclass(frozen=True)
class Accepted:
    """An execution that is on disk. `stopped()` returns once it has ended, waits or is let go."""

    id: str
    stopped: Callable[[], Awaitable[Scene]]


class Executor:
    """Within `async with`, it keeps its leases, and `sweeps` the store for more to do.

    With `dispatch` it only enqueues, and runs no execution but those passed to `work`.
    `concurrency` bounds those that it takes from the store. Bounding `accept` is up to the caller.
    It prunes only if it is given a `retention`.
    """

    def __init__(
        self,
        store: Store,
        services: Services,
        hooks: Sequence[Hooks] = (),
        *,
        dispatch: Dispatch | None = None,
        concurrency: int = 64,
        lease_seconds: float = 20,
        retention: Retention | None = None,
        sweeps: bool = True,
    ) -> None:
        self.store, self.services = store, services
        self._running = Running(store, services, hooks, dispatch, lease_seconds, self._notice)
        self._concurrency, self._retention = concurrency, retention
        self._renewal_seconds = min(SWEEP_SECONDS, lease_seconds / 4)
        self._sweeps, self._draining = sweeps, False
        self._following = Following(store)
        self._claimed: set[Work] = set()
        self._chores: list[asyncio.Task[None]] = []

    async def __aenter__(self) -> "Executor":
        chores = [repeat(self._running.renew_leases, self._renewal_seconds)]
        if self._sweeps:
            chores.append(repeat(self.sweep, SWEEP_SECONDS, self._running.stirred))
        if self._retention:
            chores.append(repeat(partial(self._prune, self._retention), PRUNE_SECONDS))
        self._chores = [*map(asyncio.create_task, chores)]
        return self

    async def __aexit__(self, *_: object) -> None:
        self._following.give_up()
        await stop(self._chores)
        # What is still running is handed back, as of its last save.
        await stop(self._running.tasks)

    @property
    def running(self) -> int:
        return len(self._running.tasks)

    async def drain(self, seconds: float | None) -> None:
        """Take nothing more from the store, and give what is running this long to stop."""
        self._draining = True
        if self._running.tasks:
            await asyncio.wait(self._running.tasks, timeout=seconds)

    async def accept(
        self,
        plan: Plan,
        items: list[Item] | None,
        mode: str = "trigger",
        *,
        binaries: BinaryStore | None = None,
        context: Mapping[str, JsonObject] | None = None,
        head_start: bool = False,
    ) -> Accepted:
        """Returns once the execution is on disk. `context` goes into its `context_data`.

        With a `head_start` it runs meanwhile, as far as its first effect, unless it is queued.
        """
        saved = self._new(plan, items, mode, binaries)
        saved.execution.data.execution_data.context_data.update(context or {})
        return await self._set_going(saved, plan, head_start=head_start)

    async def fire(self, plan: Plan, items: list[Item] | None, firing: Firing) -> Accepted | None:
        """`accept`, unless some process has fired this schedule for that time or a later one."""
        with suppress(Superseded):
            saved = self._new(plan, items, "trigger", None)
            return await self._set_going(saved, plan, firing)
        return None

    async def find_pause(self, token: str, suffix: str = "") -> pauses.Pause:
        """What waits at `/webhook-waiting/TOKEN/SUFFIX`. Raises `NotFound` or `NotWaiting`."""
        return await pauses.find_pause(self.store, token, suffix)

    async def resume(
        self,
        pause: pauses.Pause | Saved,
        outputs: Outputs | None = None,
        *,
        binaries: BinaryStore | None = None,
        context: Mapping[str, JsonObject] | None = None,
    ) -> Accepted:
        """End a wait, with these outputs or as if its time were up. Only the first to ask can."""
        saved = pause if isinstance(pause, Saved) else pause.saved
        if saved.summary.status != "waiting":
            raise NotWaiting
        waiting.wake(saved.execution, outputs)
        saved.binaries.update(binaries.newer_than(0) if binaries else {})
        saved.execution.data.execution_data.context_data.update(context or {})
        try:
            return await self._set_going(saved, None)
        except Superseded:
            raise NotWaiting from None

    async def retry(self, saved: Saved) -> Accepted:
        """Carry on from the node at which the execution failed or was stopped."""
        row = saved.summary
        if row.status not in lifecycle.RETRYABLE:
            raise WrongStatus(f"The status of {row.id} is '{row.status}', so it cannot be retried")
        waiting.retry(saved.execution)
        saved.summary = replace(row, crashes=0)
        try:
            return await self._set_going(saved, None)
        except Superseded:
            raise WrongStatus(f"Someone else has just retried {row.id}") from None

    async def cancel(self, execution_id: str) -> Summary:
        """If it is running, its process stops it within a second, and can save nothing more."""
        while True:
            row, now = await find(self.store, execution_id), self.services.clock.now()
            after = lifecycle.ended(row, "canceled", "The execution was cancelled", now)
            with suppress(Superseded):
                await self._running.write(Change(row, after))
                return after

    async def work(self, row: Summary, extras: Sequence[object] = ()) -> Scene | None:
        """Claim a queued execution and run it until it stops. None if it is not to be had."""
        if row.status != "queued":
            return None
        return await self._running.claim(row, extras)

    async def take_up(self, saved: Saved) -> Accepted:
        """Run a queued execution here, rather than wait for a server."""
        row = saved.summary
        if self._running.dispatch:
            return Accepted(row.id, partial(self._follow, row.id))
        work = self._running.claim(row)
        return Accepted(row.id, partial(self._outcome, row.id, work))

    async def sweep(self) -> None:
        """Wake and recover what is due, and start what is queued."""
        if not self._draining:
            await upkeep.queue_overdue(self._running)
        if not (self._draining or self._running.dispatch):
            await upkeep.start_queued(self._running, self._concurrency, self._claimed)

    async def _prune(self, retention: Retention) -> None:
        await self.store.prune(retention, self.services.clock.now())

    def _notice(self, queued: Summary) -> None:
        if self._sweeps:
            self._running.stirred.set()
        else:
            self._running.claim(queued)

    def _new(
        self, plan: Plan, items: list[Item] | None, mode: str, binaries: BinaryStore | None
    ) -> Saved:
        execution = plan.new_execution(items, mode)
        execution.id = new_id()
        return Saved.new(plan, execution, binaries or BinaryStore(), self.services.clock.now())

    async def _set_going(
        self,
        saved: Saved,
        plan: Plan | None,
        firing: Firing | None = None,
        *,
        head_start: bool = False,
    ) -> Accepted:
        running, row = self._running, saved.summary
        if running.dispatch:
            change = saved.change(lifecycle.moved(row, "queued") if row.entries else row)
        else:
            change = saved.change(lifecycle.moved(row, "running", self.store.owner))
        change.firing = firing
        # Once begun, all this goes on even if the caller is cancelled.
        writing = asyncio.create_task(running.write(change))
        if running.dispatch:
            await asyncio.shield(writing)
            return Accepted(row.id, partial(self._follow, row.id))

        async def run_once_written() -> Scene | None:
            await asyncio.wait([writing])
            return None if writing.exception() else await running.run(saved, plan)

        if head_start:
            running_ahead = running.run(saved, plan, first_save=asyncio.shield(writing))
            work = running.start(row.id, running_ahead)
            writing.add_done_callback(partial(_cancel_unless_written, work))
        else:
            work = running.start(row.id, run_once_written())
        await asyncio.shield(writing)
        return Accepted(row.id, partial(self._outcome, row.id, work))

    async def _outcome(self, execution_id: str, work: Work) -> Scene:
        await asyncio.wait([work])
        scene = None if work.cancelled() else work.result()
        return scene or (await load(self.store, execution_id)).scene(self.services)

    async def _follow(self, execution_id: str) -> Scene:
        return (await self._following.until_stopped(execution_id)).scene(self.services)


def _cancel_unless_written(work: Work, writing: asyncio.Task[None]) -> None:
    if writing.cancelled() or writing.exception():
        work.cancel()
