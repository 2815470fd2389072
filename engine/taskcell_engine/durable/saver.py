"""Decides when a running execution is saved."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from taskcell_engine.durable import lifecycle
from taskcell_engine.durable.error_workflows import SILENT_MODES, error_workflow_for, failure_of
from taskcell_engine.durable.saved import Saved, Unsavable, new_id
from taskcell_engine.durable.static_data import Loan, StaticData
from taskcell_engine.errors import EngineFault
from taskcell_engine.hooks import Hooks
from taskcell_engine.items import Item
from taskcell_engine.plan import Plan, Prepared
from taskcell_engine.services import Keeper, Services
from taskcell_engine.state import Call, Execution, Failure, Hint, RunRecord, Step
from taskcell_engine.store import Change, StoreUnavailable, Summary, Superseded
from taskcell_engine.surroundings import Scene
from taskcell_engine.workflow import Workflow

Result = TypeVar("Result")

# Nodes without effects are safe to run again, but not worth more than this.
SAVE_EVERY_SECONDS = 1
# How long an execution waits for the database to come back, before it is left to be recovered.
PATIENCE_SECONDS = 60
_RETRY_SECONDS = 0.5

_NOT_KEPT = Hint(message="This node does not say that it uses static data, so its changes are lost")


class LeaseLost(EngineFault):
    """It is no longer this process's to run, and goes on from its last save, if at all."""


class Saver(Hooks, Keeper):
    """Saves one execution, with its sub-workflows, for as long as it holds the lease."""

    def __init__(
        self,
        saved: Saved,
        services: Services,
        static_data: StaticData,
        write: Callable[[Change], Awaitable[None]],
        first_save: asyncio.Future[None] | None = None,
    ) -> None:
        self._saved, self._services, self._write = saved, services, write
        # As in n8n, a manual execution has static data of its own.
        self._static_data = None if saved.summary.mode == "manual" else static_data
        # After a crash, saving every node shows which one is to blame.
        self._interval = 0 if saved.summary.crashes else SAVE_EVERY_SECONDS
        self._saved_at = time.monotonic()
        self._has_progressed = False
        self._writing = self._first_save = first_save
        self._unsavable: Unsavable | None = None
        # These three are by execution id.
        self._callees: dict[str, Call] = {}
        self._in_flight: dict[str, Step] = {}
        self._had_effect: set[str] = set()
        # These two by workflow id.
        self._loans: dict[str, Loan] = {}
        self._returned: dict[str, bytes | None] = {}
        self._started: list[Change] = []

    async def execution_started(self, scene: Scene) -> None:
        if (execution := scene.execution) is not self._saved.execution:
            self._callees[execution.id] = Call(workflow=scene.workflow, execution=execution)

    async def before_node(self, scene: Scene, step: Step, prepared: Prepared) -> None:
        execution, workflow_id = scene.execution, scene.workflow.id
        self._in_flight[execution.id] = step
        if prepared.type is None or prepared.node.disabled:
            return
        if prepared.type.has_effects(prepared.node):
            await self.before_effect()
        if self._static_data and prepared.uses_static_data and workflow_id not in self._loans:
            if self._returned:
                await self._save()
            borrow = partial(self._static_data.borrow, workflow_id, self._saved.summary, execution)
            self._loans[workflow_id] = await patiently(borrow)

    async def before_effect(self) -> None:
        self._had_effect.update(self._in_flight)
        if self._has_progressed:
            await self._save()
        elif self._writing:
            await asyncio.shield(self._writing)

    async def let_go(self, items: Sequence[Item]) -> None:
        if self._has_progressed:
            await self._save()
        self._saved.journal.values.forget(item.json for item in items)

    def once_accepted(self, action: Callable[[], None]) -> None:
        def unless_refused(save: asyncio.Future[None]) -> None:
            if not (save.cancelled() or save.exception()):
                action()

        if self._first_save:
            self._first_save.add_done_callback(unless_refused)
        else:
            action()

    def start_apart(self, plan: Plan, scene: Scene) -> bool:
        execution = scene.execution
        execution.id = new_id()
        if self._saved.summary.mode in SILENT_MODES:
            execution.mode = self._saved.summary.mode
        items = execution.data.execution_data.stack[0].data.main[0] or ()
        files, now = scene.binaries.only_for(items), self._services.clock.now()
        self._started.append(Saved.new(plan, execution, files, now, scene.depth).change())
        self._had_effect.update(self._in_flight)
        return True

    async def after_node(self, scene: Scene, record: RunRecord | None) -> None:
        execution = scene.execution
        del self._in_flight[execution.id]
        self._has_progressed = True
        is_due = execution.id in self._had_effect
        self._had_effect.discard(execution.id)
        if loan := self._loan_to(scene):
            self._return(scene.workflow.id, loan.changes())
        elif self._static_data and scene.workflow.id not in self._loans:
            _discard_static_data(execution, record)
        is_due |= bool(self._returned) or time.monotonic() - self._saved_at >= self._interval
        # One that has stopped is saved together with what its caller makes of that.
        if execution.status == "running" and is_due:
            await self._save()

    async def execution_finished(self, scene: Scene) -> None:
        execution = scene.execution
        self._in_flight.pop(execution.id, None)
        if self._loan_to(scene):
            self._return(scene.workflow.id, None)
        if execution is not self._saved.execution:
            self._report_failure(scene.workflow, execution)

    async def finish(self) -> None:
        """Save how the execution has ended or what it waits for, and give up the lease."""
        saved, execution = self._saved, self._saved.execution
        self._report_failure(saved.workflow, execution)
        try:
            change = self._change(lifecycle.stopped(saved.summary, execution))
        except EngineFault as error:
            execution.status = "error"
            execution.data.result_data.error = Failure(message=str(error))
            after = lifecycle.ended(saved.summary, "error", str(error), self._services.clock.now())
            self._started = []
            self._report_failure(saved.workflow, execution)
            change = Change(saved.summary, after, started=self._started)
        await self._commit(change)

    async def last_row(self) -> Summary:
        """The row, once the writes that were begun have been made."""
        if self._writing:
            await self._writing
        return self._saved.summary

    def _loan_to(self, scene: Scene) -> Loan | None:
        loan = self._loans.get(scene.workflow.id)
        return loan if loan and loan.execution is scene.execution else None

    def _return(self, workflow_id: str, changes: bytes | None) -> None:
        self._returned[workflow_id] = changes
        self._loans.pop(workflow_id).end()

    def _report_failure(self, workflow: Workflow, execution: Execution) -> None:
        if self._saved.summary.mode not in SILENT_MODES and (failure := failure_of(execution)):
            self._started += error_workflow_for(
                self._services, workflow, execution.id, execution.mode, failure
            )

    async def _save(self) -> None:
        await self._commit(self._change(replace(self._saved.summary, crashes=0)))

    def _change(self, after: Summary) -> Change:
        try:
            if self._unsavable:
                raise self._unsavable
            change = self._saved.change(after, self._callees.values(), self._in_flight)
        except Unsavable as error:
            self._unsavable = error
            raise EngineFault(f"The execution cannot be saved. {error}") from error
        change.started, self._started = self._started, []
        change.static_data, self._returned = self._returned, {}
        self._callees = {k: v for k, v in self._callees.items() if v.execution.status == "running"}
        self._saved_at, self._has_progressed = time.monotonic(), False
        return change

    async def _commit(self, change: Change) -> None:
        # The journal counts it as written, so it must be, even if the caller is cancelled.
        self._writing = asyncio.create_task(self._write_after(self._writing, change))
        await asyncio.shield(self._writing)

    async def _write_after(self, earlier: asyncio.Future[None] | None, change: Change) -> None:
        if earlier:
            await earlier
        await patiently(partial(self._write, change))


async def patiently(attempt: Callable[[], Awaitable[Result]]) -> Result:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return await attempt()
        except Superseded:
            raise LeaseLost("The execution was cancelled, or taken over") from None
        except StoreUnavailable as error:
            if time.monotonic() > deadline:
                raise LeaseLost(str(error)) from error
        await asyncio.sleep(_RETRY_SECONDS)


def _discard_static_data(execution: Execution, record: RunRecord | None) -> None:
    if record and any(execution.static_data.values()):
        record.hints.append(_NOT_KEPT)
    execution.static_data.clear()
