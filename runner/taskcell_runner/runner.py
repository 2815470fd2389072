"""Carries out a broker's orders, whether they come from this process or over the network."""

import asyncio
import logging
import os
import socket
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from taskcell.messages import failure
from taskcell.payload import Payload, size_of
from taskcell.v1 import task_pb2 as pb
from taskcell.v1.runner_pb2 import Assign, Hello, Order, RunnerEvent
from taskcell_runner import capacity, kernel
from taskcell_runner.cell import Cell
from taskcell_runner.compiled import CompiledScripts, ScriptKey
from taskcell_runner.errors import CannotStartCell
from taskcell_runner.pool import Owner, Pool
from taskcell_runner.runtimes.node import NodeRuntime
from taskcell_runner.runtimes.python import PythonRuntime
from taskcell_runner.runtimes.recipe import MIB, Runtime
from taskcell_runner.supervisor import Supervisor

log = logging.getLogger("taskcell.runner")

_LULL_SECONDS = 0.1


class Report(Protocol):
    """Tells the broker of an event. A finished task's output goes beside it."""

    def __call__(self, event: RunnerEvent, output: Payload = (), /) -> None: ...


@dataclass(frozen=True, kw_only=True)
class RunnerSettings:
    slots: int | None = None
    memory_mib: int | None = None
    node_modules: Path | None = None
    language_layer: bool = True
    """Tests and `taskcell doctor` turn this off to reach the kernel. No option or file can."""


@dataclass(eq=False)
class _Job:
    assign: Assign
    items: Payload
    report: Report
    supervisor: Supervisor | None = None
    finding_cell: asyncio.Task[object] | None = None
    is_cancelled: bool = False

    def take_items(self) -> Payload:
        """So that the job does not keep them while its script runs."""
        items, self.items = self.items, ()
        return items

    def cancel(self) -> None:
        self.is_cancelled = True
        if self.supervisor:
            self.supervisor.conversation.close(_cancelled())
        elif self.finding_cell:
            self.finding_cell.cancel()


class Runner:
    def __init__(self, settings: RunnerSettings) -> None:
        """Raises `CannotConfine` unless this machine can confine cells."""
        kernel.require_confinement()
        capacity.allow_many_descriptors()
        runtimes: dict[pb.Language.ValueType, Runtime] = {pb.LANGUAGE_PYTHON: PythonRuntime()}
        self.why_no_javascript = ""
        try:
            runtimes[pb.LANGUAGE_JAVASCRIPT] = NodeRuntime.find(settings.node_modules)
        except CannotStartCell as error:
            self.why_no_javascript = str(error)
        self.hello = Hello(
            name=f"{socket.gethostname()}:{os.getpid()}",
            languages=runtimes,
            slots=settings.slots or capacity.default_slots(),
            memory_mib=settings.memory_mib or capacity.default_memory_mib(),
        )
        self._pool = Pool(runtimes, idle_bytes=self.hello.memory_mib * MIB // 4)
        self._compiled = CompiledScripts()
        self._language_layer = settings.language_layer
        self._jobs: dict[int, _Job] = {}
        self._running: set[asyncio.Task[None]] = set()
        self._busy_until = 0.0
        self._load: Counter[str] = Counter()

    def warm_up(self, memory_mib: int) -> None:
        """Have cells ready before the first task, and say now what it would find missing."""
        for language in self.hello.languages:
            self._pool.plain_shelf(language, memory_mib)
        if self.why_no_javascript:
            log.warning("JavaScript is not served", extra={"reason": self.why_no_javascript})

    async def start_cells(self, language: pb.Language.ValueType | None, memory_mib: int) -> None:
        """Returns once they are on their way, and need nothing more from the event loop."""
        if language is not None and language in self.hello.languages:
            await self._pool.plain_shelf(language, memory_mib).ordered()

    def obey(self, report: Report, order: Order, items: Payload = ()) -> None:
        """An assignment's items come beside it."""
        match order.WhichOneof("kind"):
            case "assign":
                job = self._jobs[order.assign.task_id] = _Job(order.assign, items, report)
                running = asyncio.create_task(self._carry_out(job))
                self._running.add(running)
                running.add_done_callback(self._running.remove)
            case "host_reply":
                if (asker := self._jobs.get(order.host_reply.task_id)) and asker.supervisor:
                    asker.supervisor.conversation.reply(order.host_reply)
            case "cancel":
                if unwanted := self._jobs.get(order.cancel.task_id):
                    unwanted.cancel()

    async def cancel_all(self) -> None:
        for job in self._jobs.values():
            job.cancel()
        if self._running:
            await asyncio.wait(self._running)

    async def close(self) -> None:
        await self.cancel_all()
        await self._pool.close()

    async def _carry_out(self, job: _Job) -> None:
        assign, began = job.assign, time.monotonic()
        self._load[assign.tenant] += 1
        event = RunnerEvent()
        event.finished.task_id = assign.task_id
        result = event.finished.result
        try:
            result.CopyFrom(await self._run(job))
        except (CannotStartCell, OSError) as error:
            log.error("cell failed to start", extra={"reason": str(error)})
            result.CopyFrom(failure(pb.VERDICT_INTERNAL_ERROR, str(error)))
        except Exception:
            log.exception("task failed inside the runner")
            result.CopyFrom(
                failure(pb.VERDICT_INTERNAL_ERROR, "a fault in the runner; see its log")
            )
        _account(result, job.supervisor, began)
        del self._jobs[assign.task_id]
        self._load[assign.tenant] -= 1
        job.report(event, job.supervisor.output if job.supervisor else ())

    async def _run(self, job: _Job) -> pb.Result:
        owner = self._pool.owner_of(job.assign)
        if not (cell := await self._find_cell(job, owner)):
            return _cancelled()
        supervisor = Supervisor(cell, job.assign, job.report, self._has_company)
        job.supervisor = supervisor
        script, is_reusable = ScriptKey.of(owner, job.assign), False
        try:
            result = await supervisor.run(
                job.take_items(), self._compiled.find(script), language_layer=self._language_layer
            )
            if compiled := supervisor.conversation.newly_compiled:
                self._compiled.keep(script, compiled)
            is_reusable = job.assign.reuse_cell and supervisor.left_cell_reusable(result)
            return result
        finally:
            if is_reusable:
                self._pool.keep(
                    cell,
                    owner,
                    supervisor.owned_bytes,
                    output_bytes=size_of(supervisor.output),
                    is_busy=self._is_busy(),
                )
            else:
                self._pool.discard(cell)

    def _has_company(self) -> bool:
        return len(self._jobs) > 1

    def _is_busy(self) -> bool:
        """Many callers come in bursts, and keep every core at work in between."""
        if self._has_company():
            self._busy_until = time.monotonic() + _LULL_SECONDS
        return time.monotonic() < self._busy_until

    async def _find_cell(self, job: _Job, owner: Owner) -> Cell | None:
        """None if the task is cancelled first."""
        if job.is_cancelled:
            return None
        job.finding_cell = asyncio.current_task()
        # When cells are short, a tenant with few tasks here need not wait behind one with many.
        rank = self._load[owner.tenant]
        try:
            return await self._pool.take(owner, rank, is_kept=job.assign.reuse_cell)
        except asyncio.CancelledError:
            if job.is_cancelled:
                return None
            raise
        finally:
            job.finding_cell = None


def _cancelled() -> pb.Result:
    return failure(pb.VERDICT_CANCELLED, "the task was cancelled")


def _account(result: pb.Result, supervisor: Supervisor | None, began: float) -> None:
    now = time.monotonic()
    if not supervisor:
        result.timings.starting = now - began
        return
    result.logs.extend(supervisor.conversation.logs)
    result.usage.CopyFrom(supervisor.usage)
    result.timings.starting = supervisor.started - began
    result.timings.running = supervisor.usage.wall_seconds
    result.timings.finishing = now - supervisor.started - supervisor.usage.wall_seconds
