"""What the scheduler counts: tasks, each tenant's share, and each runner's room."""

from collections import Counter, OrderedDict, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from taskcell.v1.broker_pb2 import RunnerStatus
from taskcell.v1.task_pb2 import Language
from taskcell_broker.config import Tenant
from taskcell_broker.lifecycle import State


@dataclass(eq=False)
class Worker:
    """A runner."""

    name: str
    languages: Collection[Language.ValueType]
    slots: int
    memory_mib: int
    is_embedded: bool = False
    """Then it cannot be lost, and its tasks' items need not be kept for a rerun."""
    slots_used: int = 0
    memory_mib_used: int = 0
    is_draining: bool = False
    tickets: dict[int, "Ticket"] = field(default_factory=dict)

    def status(self) -> RunnerStatus:
        return RunnerStatus(
            name=self.name,
            languages=sorted(self.languages),
            slots=self.slots,
            slots_used=self.slots_used,
            memory_mib=self.memory_mib,
            memory_mib_used=self.memory_mib_used,
            draining=self.is_draining,
        )


@dataclass(eq=False)
class Share:
    """A tenant."""

    name: str
    tenant: Tenant
    count: Counter[State] = field(default_factory=Counter)
    memory_mib: int = 0
    held_bytes: int = 0
    unread_bytes: int = 0
    """Results that its callers have yet to take."""
    lanes: defaultdict[tuple[bool, int], OrderedDict["Ticket", None]] = field(
        default_factory=lambda: defaultdict(OrderedDict)
    )
    """A queue for each language, so that one without a runner does not hold up the other."""
    _used: float = 0
    _since: float = 0

    @property
    def queued(self) -> int:
        return self.count[State.QUEUED] + self.count[State.HELD]

    @property
    def cells(self) -> int:
        return self.count[State.RUNNING] + self.count[State.WAITING]

    def heads(self) -> Iterator["Ticket"]:
        """The first task of each lane: nested ones first, then the oldest."""
        firsts = (next(iter(lane)) for lane in self.lanes.values() if lane)
        return iter(sorted(firsts, key=lambda ticket: (not ticket.is_nested, ticket.id)))

    def used(self, now: float) -> float:
        """Seconds of running, divided by its weight. Tasks count while they run, not after."""
        return self._used + self.count[State.RUNNING] * (now - self._since) / self.tenant.weight

    def charge(self, seconds: float, now: float) -> None:
        """Also call this, with zero, before the weight or the number running changes."""
        self._used, self._since = self.used(now) + seconds / self.tenant.weight, now

    def forfeit_until(self, floor: float, now: float) -> None:
        """Time spent idle is not saved up."""
        self._used, self._since = max(self.used(now), floor), now


@dataclass(eq=False, kw_only=True)
class Ticket:
    """A task."""

    id: int
    share: Share
    language: int
    memory_mib: int
    size: int
    is_nested: bool = False
    affinity: str = ""
    state: State = State.QUEUED
    worker: Worker | None = None
    has_slot: bool = False
    since: float = 0
    seconds_run: float = 0

    @property
    def lane(self) -> OrderedDict["Ticket", None]:
        return self.share.lanes[self.is_nested, self.language]
