"""Each tenant's standing: its quotas, its share and its totals."""

from dataclasses import dataclass, field

from taskcell.v1 import task_pb2 as pb
from taskcell.v1.broker_pb2 import TenantStatus
from taskcell_broker.admission import RateLimit, invalid, over_quota
from taskcell_broker.config import MIB, Tenant
from taskcell_broker.ledger import Share
from taskcell_broker.lifecycle import State

_FULL_QUEUE_RETRY_SECONDS = 0.5
_ALWAYS_ROOM_FOR_BYTES = MIB


@dataclass(eq=False)
class Account(Share):
    rate: RateLimit = field(default_factory=RateLimit)
    failed: int = 0
    cpu_seconds: float = 0

    def configure(self, tenant: Tenant, now: float) -> None:
        self.charge(0, now)
        if tenant.tasks_per_second != self.tenant.tasks_per_second:
            self.rate = RateLimit()
        self.tenant = tenant

    def check_quotas(self, size: int, now: float, *, broker_is_full: bool) -> None:
        """Raises `Refusal`. A task that passes has been counted against the rate."""
        tenant, held = self.tenant, self.held_bytes + size
        if size > tenant.queue_mib * MIB:
            raise invalid(f"the task is larger than its tenant's queue of {tenant.queue_mib} MiB")
        if self.queued >= tenant.queue_tasks:
            full = f"the tenant's queue is full, at {tenant.queue_tasks:,} tasks"
        elif held > tenant.queue_mib * MIB:
            full = f"the tenant's queue is full, at {tenant.queue_mib:,} MiB"
        elif broker_is_full and held > _ALWAYS_ROOM_FOR_BYTES:
            full = "the broker's queue is full"
        elif (rate := tenant.tasks_per_second) and (wait := self.rate.take(rate, now)):
            raise over_quota(f"the tenant is over its rate of {rate:g} tasks a second", wait)
        else:
            return
        raise over_quota(full, _FULL_QUEUE_RETRY_SECONDS)

    def record(self, result: pb.Result) -> None:
        self.failed += result.verdict != pb.VERDICT_OK
        self.cpu_seconds += result.usage.cpu_seconds

    def status(self) -> TenantStatus:
        return TenantStatus(
            name=self.name,
            queued=self.queued,
            running=self.count[State.RUNNING],
            waiting=self.count[State.WAITING],
            finished=self.count[State.DONE],
            failed=self.failed,
            cpu_seconds=self.cpu_seconds,
        )
