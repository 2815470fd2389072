"""Carries each task from its caller to a runner, and exactly one result back."""

import asyncio
import itertools
import logging
import time
from collections.abc import Callable, Iterable
from typing import Protocol

import grpc

from taskcell.messages import failure
from taskcell.payload import Payload, size_of
from taskcell.transport import MAX_PAYLOAD_BYTES
from taskcell.v1 import task_pb2 as pb
from taskcell.v1.broker_pb2 import GetStatusResponse, Submit
from taskcell.v1.runner_pb2 import Drained, Hello, Order, RunnerEvent
from taskcell_broker.accounts import Account
from taskcell_broker.admission import Refusal, set_terms
from taskcell_broker.config import MIB, Ceilings, Config, Principal
from taskcell_broker.job import Caller, Job
from taskcell_broker.ledger import Worker
from taskcell_broker.lifecycle import State
from taskcell_broker.obstacles import explain
from taskcell_broker.scheduler import Obstacle, Scheduler
from taskcell_broker.upload import Upload

log = logging.getLogger("taskcell.broker")

MAX_RUNS = 3
_NO_RUNNER_SECONDS = 60
_DRAINING_RETRY_SECONDS = 0.25
_REPLY_TOO_LARGE = pb.Error(type="RangeError", message="the reply is too large to send")


class Send(Protocol):
    """Gives a runner an order. An assignment's items go beside it."""

    def __call__(self, order: Order, items: Payload = (), /) -> None: ...


class Broker:
    def __init__(self, config: Config) -> None:
        self.accounts: dict[str, Account] = {}
        self.observers: list[Callable[[Job, pb.Result], None]] = []
        self.is_draining = False
        self.why_no_runner = ""
        """Why the embedded runner lacks a language."""
        self._scheduler = Scheduler()
        self._jobs: dict[int, Job] = {}
        self._orders: dict[Worker, Send] = {}
        self._newly_queued: list[Job] = []
        self._ids = itertools.count(1)
        self._emptied = asyncio.Event()
        self.configure(config)

    def configure(self, config: Config) -> None:
        self.config = config
        self.accounts = {
            name: self.accounts.get(name) or Account(name, tenant)
            for name, tenant in config.tenants.items()
        }
        for name, account in self.accounts.items():
            account.configure(config.tenants[name], time.monotonic())
        self._scheduler.is_shared = len(self.accounts) > 1
        largest = max(tenant.limits.memory_mib for tenant in config.tenants.values())
        self._scheduler.usual_mib = min(largest, Ceilings().memory_mib)
        self.dispatch()

    # Callers

    def begin_upload(self, account: Account) -> Upload:
        is_unbound = self.config.is_private
        return Upload(MAX_PAYLOAD_BYTES if is_unbound else account.tenant.limits.items_bytes)

    def admit(
        self, principal: Principal, submit: Submit, caller: Caller, upload: Upload | None = None
    ) -> Job:
        """Queue a task, or raise `Refusal`. Nothing happens to it before the next `dispatch`."""
        if not (account := self.accounts.get(principal.tenant or "")):
            raise Refusal(grpc.StatusCode.UNAUTHENTICATED, "the token has been revoked")
        if self.is_draining and not (submit.task.nested and account.count[State.WAITING]):
            message = "the broker is shutting down"
            raise Refusal(grpc.StatusCode.UNAVAILABLE, message, _DRAINING_RETRY_SECONDS)
        order, now = Order(), time.monotonic()
        assign, task = order.assign, order.assign.task
        items = upload.finish(submit.task.items) if upload else [submit.task.items]
        submit.task.ClearField("items")
        task.CopyFrom(submit.task)
        size = set_terms(assign, size_of(items), account.tenant, may_exceed=self.config.is_private)
        is_full = self._scheduler.held_bytes + size > self.config.queue_mib * MIB
        account.check_quotas(size, now, broker_is_full=is_full)
        assign.task_id, assign.tenant = next(self._ids), account.name
        assign.live_logs = submit.live_logs
        job = self._jobs[assign.task_id] = Job(
            id=assign.task_id,
            share=account,
            language=task.language,
            memory_mib=task.limits.memory_mib,
            size=size,
            is_nested=task.nested,
            affinity=account.name + task.isolation_key,
            order=order,
            items=items,
            caller=caller,
            callers_id=submit.task_id,
            output_in_parts=submit.output_in_parts,
        )
        self._scheduler.add(job, now)
        self._newly_queued.append(job)
        return job

    def reply(self, job: Job, reply: pb.HostReply) -> None:
        if not job.worker or reply.call_id not in job.open_calls:
            return
        job.open_calls.remove(reply.call_id)
        if not job.open_calls:
            self._scheduler.resume(job, time.monotonic())
        order = Order()
        if reply.ByteSize() <= MAX_PAYLOAD_BYTES:
            order.host_reply.CopyFrom(reply)
        else:  # gRPC would end the runner's stream over it, and so other tenants' tasks
            order.host_reply.error.CopyFrom(_REPLY_TOO_LARGE)
        order.host_reply.task_id, order.host_reply.call_id = job.id, reply.call_id
        self._orders[job.worker](order)

    def cancel(self, job: Job) -> None:
        """A task that has started keeps its slot until its runner has reaped the cell."""
        if job.is_cancelled or job.state is State.DONE:
            return
        job.is_cancelled = True
        if job.worker:
            self._orders[job.worker](Order(cancel=pb.Cancel(task_id=job.id)))
        else:
            self._finish(job, _cancelled())

    def release(self, jobs: Iterable[Job]) -> None:
        """Put held tasks back at the front of their queues, the last one given foremost."""
        for job in jobs:
            self._scheduler.release(job, time.monotonic())

    def status(self, principal: Principal) -> GetStatusResponse:
        status = GetStatusResponse(draining=self.is_draining)
        for name, account in self.accounts.items():
            if principal.is_operator or name == principal.tenant:
                status.tenants.append(account.status())
        if principal.is_operator:
            status.runners.extend(worker.status() for worker in self._scheduler.workers)
        return status

    # Runners

    def attach(self, hello: Hello, send: Send, *, is_embedded: bool = False) -> Worker:
        worker = Worker(
            hello.name, set(hello.languages), hello.slots, hello.memory_mib, is_embedded
        )
        self._orders[worker] = send
        self._scheduler.workers.append(worker)
        log.info("runner joined", extra={"runner": worker.name, "slots": worker.slots})
        return worker

    def hear(self, worker: Worker, event: RunnerEvent, output: Payload = ()) -> None:
        """A finished task's output comes beside its event."""
        kind = event.WhichOneof("kind")
        if kind == "draining":
            worker.is_draining = True
        elif kind in ("finished", "logs", "host_call"):
            task_id = getattr(event, kind).task_id
            if task_id in worker.tickets:
                self._hear_of(self._jobs[task_id], event, kind, output)
        if worker.is_draining and not worker.tickets and worker in self._orders:
            self._orders[worker](Order(drained=Drained()))
        self.dispatch()

    def detach(self, worker: Worker) -> None:
        del self._orders[worker]
        self._scheduler.workers.remove(worker)
        log.info("runner left", extra={"runner": worker.name, "tasks": len(worker.tickets)})
        for task_id in sorted(worker.tickets, reverse=True):
            self._rerun_or_fail(self._jobs[task_id])
        self.dispatch()

    # Both

    def dispatch(self) -> None:
        """Start every task that can start."""
        while decision := self._scheduler.decide(now := time.monotonic()):
            job, outcome = self._jobs[decision.ticket.id], decision.outcome
            if isinstance(outcome, Obstacle):
                why = explain(outcome, job)
                self._give_up(job, f"a host call waits for this task, which cannot start: {why}")
            elif job.caller.try_to_hold(job):
                self._scheduler.hold(job, now)
            else:
                self._start(job, outcome, now)
        while self._newly_queued:
            if (job := self._newly_queued.pop()).state in (State.QUEUED, State.HELD):
                self._wait_for_start(job)

    async def drain(self) -> None:
        """Refuse new tasks, and wait for the rest."""
        self.is_draining = True
        while self._jobs:
            self._emptied.clear()
            await self._emptied.wait()

    def abandon(self) -> None:
        """Refuse new tasks and answer those that are left, before the broker stops."""
        self.is_draining = True
        for job in list(self._jobs.values()):
            if job.worker:
                self._finish(job, failure(pb.VERDICT_RUNNER_LOST, "the broker stopped mid-task"))
            else:
                self._give_up(job, "the broker stopped before the task could start")

    def _wait_for_start(self, job: Job) -> None:
        seconds = job.share.tenant.queue_seconds
        obstacle = self._scheduler.place(job)
        if obstacle in (Obstacle.NO_RUNNER, Obstacle.TOO_LARGE):
            may_join = any(holder.is_runner for holder in self.config.principals.values())
            seconds = min(seconds, _NO_RUNNER_SECONDS if may_join else 0)
        job.patience = asyncio.get_running_loop().call_later(seconds, self._time_out, job, seconds)

    def _time_out(self, job: Job, seconds: float) -> None:
        outcome = Obstacle.UNREAD_RESULTS if job.state is State.HELD else self._scheduler.place(job)
        obstacle = outcome if isinstance(outcome, Obstacle) else Obstacle.NO_SLOT
        why = explain(obstacle, job)
        if obstacle is Obstacle.NO_RUNNER and self.why_no_runner:
            why += f". {self.why_no_runner}"
        self._give_up(job, f"the task waited {seconds:g} s: {why}" if seconds else why)
        self.dispatch()

    def _start(self, job: Job, worker: Worker, now: float) -> None:
        if job.patience:
            job.patience.cancel()
        job.runs += 1
        job.seconds_queued += now - job.since
        self._scheduler.start(job, worker, now)
        self._orders[worker](job.order, job.items)
        if worker.is_embedded:
            job.items = ()

    def _hear_of(self, job: Job, event: RunnerEvent, kind: str, output: Payload) -> None:
        if kind == "finished":
            self._finish(job, event.finished.result, output)
        elif kind == "logs":
            job.caller.on_logs(job, event.logs.lines)
        else:
            if not job.open_calls:
                self._scheduler.wait(job, time.monotonic())
            job.open_calls.add(event.host_call.call_id)
            job.has_called_host = True
            job.caller.on_host_call(job, event.host_call)

    def _rerun_or_fail(self, job: Job) -> None:
        if job.is_cancelled:
            self._finish(job, _cancelled())
        elif job.has_called_host:
            message = "its runner was lost after it had made a host call, so it was not run again"
            self._finish(job, failure(pb.VERDICT_RUNNER_LOST, f"the task failed: {message}"))
        elif job.runs == MAX_RUNS:
            message = f"the task's runner was lost each of the {MAX_RUNS} times that it ran"
            self._finish(job, failure(pb.VERDICT_RUNNER_LOST, message))
        else:
            self._scheduler.rerun(job, time.monotonic())
            self._newly_queued.append(job)

    def _give_up(self, job: Job, message: str) -> None:
        self._finish(job, failure(pb.VERDICT_NOT_STARTED, message))

    def _finish(self, job: Job, result: pb.Result, output: Payload = ()) -> None:
        now = time.monotonic()
        result.timings.queued = job.seconds_queued + (0 if job.worker else now - job.since)
        if job.patience:
            job.patience.cancel()
        self._scheduler.end(job, now, result.usage.cpu_seconds)
        del self._jobs[job.id]
        job.order, job.items = Order(), ()
        job.caller.on_finished(job, result, output)
        job.share.record(result)
        for observe in self.observers:
            observe(job, result)
        if not self._jobs:
            self._emptied.set()


def _cancelled() -> pb.Result:
    return failure(pb.VERDICT_CANCELLED, "the task was cancelled")
