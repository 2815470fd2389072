"""The executions that this process is running: claiming them, keeping their leases, letting go."""

import asyncio
import logging
from collections.abc import Callable, Coroutine, Sequence
from contextlib import AsyncExitStack, suppress
from typing import TypeAlias

from taskcell_engine.driver import execute
from taskcell_engine.durable import lifecycle
from taskcell_engine.durable.saved import Saved, Unreadable, load_row
from taskcell_engine.durable.saver import LeaseLost, Saver
from taskcell_engine.durable.static_data import StaticData
from taskcell_engine.errors import EngineFault, WorkflowError
from taskcell_engine.hooks import Hooks
from taskcell_engine.plan import Plan
from taskcell_engine.services import Services
from taskcell_engine.state import Failure, RunRecord, Step
from taskcell_engine.store import Change, Dispatch, Store, StoreUnavailable, Summary, Superseded
from taskcell_engine.surroundings import Scene
from taskcell_engine.waiting import wake

# It gives None if another process was first to the execution.
Work: TypeAlias = asyncio.Task[Scene | None]

_HANDING_BACK_SECONDS = 3

log = logging.getLogger("taskcell")


class _Turn(AsyncExitStack, Hooks):
    """A suspect's turn, which it gives up once it has got past a node."""

    async def node_finished(self, scene: Scene, step: Step, record: RunRecord) -> None:
        await self.aclose()


class Running:
    def __init__(
        self,
        store: Store,
        services: Services,
        hooks: Sequence[Hooks],
        dispatch: Dispatch | None,
        lease_seconds: float,
        on_queued: Callable[[Summary], object],
    ) -> None:
        self.store, self.services, self.dispatch = store, services, dispatch
        # The id of the execution that each task is for.
        self.tasks: dict[Work, str] = {}
        # Set when there may be more to claim, or more room for it.
        self.stirred = asyncio.Event()
        self.has_backlog = False
        self._turns = {n: asyncio.Semaphore(at) for n, at in lifecycle.SUSPECTS_AT_ONCE.items()}
        self._hooks, self._lease_seconds = hooks, lease_seconds
        # Told of each execution that one of these sets off.
        self._on_queued = on_queued
        self._leases: dict[asyncio.Task[object] | None, Summary] = {}
        self._static_data = StaticData(store)

    async def write(self, change: Change) -> None:
        await self.store.write(change, self._lease_seconds, self.dispatch)
        for started in () if self.dispatch else change.started:
            self._on_queued(started.after)

    def start(self, execution_id: str, work: Coroutine[None, None, Scene | None]) -> Work:
        task = asyncio.create_task(work)
        self.tasks[task] = execution_id
        task.add_done_callback(self._forget)
        return task

    def claim(self, row: Summary, extras: Sequence[object] = ()) -> Work:
        """`extras` are services for this stretch alone: until it ends, waits or changes hands."""
        return self.start(row.id, self._claim_and_run(row, extras))

    async def _claim_and_run(self, row: Summary, extras: Sequence[object]) -> Scene | None:
        async with _Turn() as turn:
            if row.crashes in self._turns:
                await turn.enter_async_context(self._turns[row.crashes])
            claimed = lifecycle.moved(row, "running", self.store.owner)
            try:
                await self.write(Change(row, claimed))
                saved = await self._load(claimed)
            except Superseded:
                return None
            return await self.run(saved, None, [turn], extras) if saved else None

    async def run(
        self,
        saved: Saved,
        plan: Plan | None,
        hooks: Sequence[Hooks] = (),
        extras: Sequence[object] = (),
        first_save: asyncio.Future[None] | None = None,
    ) -> Scene:
        """Run an execution that is ours. If it ceases to be, its status is left as `running`.

        `first_save` is given if that is still on its way to the disk.
        """
        saver = Saver(saved, self.services, self._static_data, self.write, first_save)
        scene = saved.scene(self.services.for_execution(saver, extras))
        task = asyncio.current_task()
        self._leases[task] = saved.summary
        try:
            await _execute(saved, plan, scene, [saver, *self._hooks, *hooks])
            del self._leases[task]
            await saver.finish()
            return scene
        except LeaseLost as error:
            log.warning("An execution was let go: %s", error, extra={"execution": saved.summary.id})
        except asyncio.CancelledError:
            with suppress(LeaseLost, StoreUnavailable, TimeoutError):
                async with asyncio.timeout(_HANDING_BACK_SECONDS):
                    if (row := await saver.last_row()).status != "running":
                        return scene
                    await self._hand_back(row)
        scene.execution.status, scene.execution.data.result_data.error = "running", None
        return scene

    async def renew_leases(self) -> None:
        """Also stops the executions that have been cancelled or taken over."""
        if not (leases := dict(self._leases)):
            return
        epochs = await self.store.renew([row.id for row in leases.values()], self._lease_seconds)
        for task, row in leases.items():
            if task and task in self._leases and epochs.get(row.id) != row.epoch:
                del self._leases[task]
                task.cancel()

    async def _load(self, row: Summary) -> Saved | None:
        self._leases[asyncio.current_task()] = row
        try:
            saved = await load_row(self.store, row)
        except Unreadable as error:
            now = self.services.clock.now()
            await self.write(Change(row, lifecycle.ended(row, "crashed", str(error), now)))
            return None
        except asyncio.CancelledError:
            await self._hand_back(row)
            raise
        if saved.execution.data.wait_till:
            wake(saved.execution)
        return saved

    async def _hand_back(self, row: Summary) -> None:
        # Failing this, the lease runs out.
        with suppress(Superseded, StoreUnavailable):
            await self.write(Change(row, lifecycle.moved(row, "queued")))

    def _forget(self, task: Work) -> None:
        execution_id = self.tasks.pop(task)
        self._leases.pop(task, None)
        if self.has_backlog:
            self.stirred.set()
        if not task.cancelled() and (error := task.exception()):
            log.error("An execution was let go: %s", error, extra={"execution": execution_id})


async def _execute(saved: Saved, plan: Plan | None, scene: Scene, hooks: Sequence[Hooks]) -> None:
    """Leaves any failure in the execution, so that it is saved and can be retried."""
    execution = scene.execution
    try:
        await execute(plan or saved.plan(), scene, hooks)
    except LeaseLost:
        raise
    except EngineFault:
        pass
    except Exception as error:
        if not isinstance(error, WorkflowError):
            log.exception("An execution met a fault in taskcell", extra={"execution": execution.id})
        execution.status, execution.stopped_at = "error", scene.services.clock.now()
        execution.data.result_data.error = Failure(message=str(error), name=type(error).__name__)
