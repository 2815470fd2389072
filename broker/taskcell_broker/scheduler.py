"""Chooses which task starts next, and where. It is fed events and the time, and does no I/O.

The tenant that has used the least time for its weight goes first. Running tasks are never
preempted, so a quarter of the slots and of the memory is kept back from tenants that hold a lot.
"""

from enum import Enum, auto
from typing import NamedTuple

from taskcell_broker.config import MIB
from taskcell_broker.ledger import Share, Ticket, Worker
from taskcell_broker.lifecycle import TRANSITIONS, Event, State

_START_CHARGE_SECONDS = 0.001  # so that slots which come free together do not all go to one tenant
_CELLS_PER_SLOT, _CELLS_PER_SLOT_NESTED = 3, 4


class Obstacle(Enum):
    NO_RUNNER = auto()
    TOO_LARGE = auto()
    OWN_CONCURRENCY = auto()
    OWN_CELLS = auto()
    UNREAD_RESULTS = auto()
    NO_SLOT = auto()
    NO_MEMORY = auto()


_SHARED = (Obstacle.NO_SLOT, Obstacle.NO_MEMORY)
_HELD_BY_WAITING_TASKS = (Obstacle.OWN_CELLS, Obstacle.NO_MEMORY, Obstacle.TOO_LARGE)


class Decision(NamedTuple):
    """Start the task on a worker, or fail it because waiting would be a deadlock."""

    ticket: Ticket
    outcome: Worker | Obstacle


class Scheduler:
    def __init__(self) -> None:
        self.workers: list[Worker] = []
        self.is_shared = False
        """Whether there is more than one tenant to keep room for."""
        self.usual_mib = 0
        """The memory limit of the task that room is kept for."""
        self.held_bytes = 0
        self._backlog: dict[Share, None] = {}
        self._floor = 0.0

    def add(self, ticket: Ticket, now: float) -> None:
        share = ticket.share
        if share not in self._backlog:
            share.forfeit_until(self._floor, now)
        share.held_bytes += ticket.size
        self.held_bytes += ticket.size
        self._enter(ticket, State.QUEUED, now)

    def decide(self, now: float) -> Decision | None:
        if not self._backlog:
            return None
        is_neediest = True
        for share in sorted(self._backlog, key=lambda share: share.used(now)):
            passed_over = False
            for ticket in share.heads():
                outcome = self.place(ticket, is_neediest)
                if isinstance(outcome, Worker):
                    if is_neediest:
                        self._floor = max(self._floor, share.used(now))
                    return Decision(ticket, outcome)
                is_stuck = ticket.is_nested and not share.count[State.RUNNING]
                if is_stuck and outcome in _HELD_BY_WAITING_TASKS:
                    return Decision(ticket, outcome)
                passed_over |= outcome in _SHARED
            is_neediest &= not passed_over
        return None

    def place(self, ticket: Ticket, is_neediest: bool = False) -> Worker | Obstacle:
        """Where this task could start now, or why it cannot."""
        workers = [w for w in self.workers if ticket.language in w.languages and not w.is_draining]
        if not workers:
            return Obstacle.NO_RUNNER
        if all(ticket.memory_mib > worker.memory_mib for worker in workers):
            return Obstacle.TOO_LARGE
        if obstacle := _own_quota(ticket) or self._reserve(ticket, workers, is_neediest):
            return obstacle
        roomy = [w for w in workers if w.memory_mib_used + ticket.memory_mib <= w.memory_mib]
        if not (free := [worker for worker in roomy if worker.slots_used < worker.slots]):
            return Obstacle.NO_SLOT if roomy else Obstacle.NO_MEMORY
        # Among runners that are about as busy, the same one each time: its cells are warm.
        return min(free, key=lambda w: (4 * w.slots_used // w.slots, hash((ticket.affinity, w))))

    def start(self, ticket: Ticket, worker: Worker, now: float) -> None:
        ticket.worker, ticket.has_slot = worker, True
        worker.tickets[ticket.id] = ticket
        worker.slots_used += 1
        worker.memory_mib_used += ticket.memory_mib
        ticket.share.memory_mib += ticket.memory_mib
        ticket.share.charge(_START_CHARGE_SECONDS, now)
        self._move(ticket, Event.START, now)

    def wait(self, ticket: Ticket, now: float) -> None:
        self._move(ticket, Event.WAIT, now)
        self._free_slot(ticket)

    def resume(self, ticket: Ticket, now: float) -> None:
        """It runs on in any case, but cannot take a slot that is kept for others."""
        self._move(ticket, Event.RESUME, now)
        worker = ticket.worker
        if worker and worker.slots - worker.slots_used > self._kept(worker.slots):
            worker.slots_used += 1
            ticket.has_slot = True

    def hold(self, ticket: Ticket, now: float) -> None:
        self._move(ticket, Event.HOLD, now)

    def release(self, ticket: Ticket, now: float) -> None:
        self._move(ticket, Event.RELEASE, now)
        ticket.lane.move_to_end(ticket, last=False)

    def rerun(self, ticket: Ticket, now: float) -> None:
        self._move(ticket, Event.RERUN, now)
        self._vacate(ticket)
        ticket.lane.move_to_end(ticket, last=False)

    def end(self, ticket: Ticket, now: float, cpu_seconds: float = 0) -> None:
        self._move(ticket, Event.END, now)
        self._vacate(ticket)
        share = ticket.share
        share.held_bytes -= ticket.size
        self.held_bytes -= ticket.size
        # A script can compute while it has a host call open, or on several threads.
        share.charge(max(0, cpu_seconds - ticket.seconds_run), now)
        if not self.held_bytes:
            self._floor = max(self._floor, share.used(now))  # nobody is owed anything

    def _reserve(self, ticket: Ticket, workers: list[Worker], is_neediest: bool) -> Obstacle | None:
        share = ticket.share
        slots = sum(worker.slots for worker in workers)
        memory = sum(worker.memory_mib for worker in workers)
        kept_slots = self._kept(slots)
        # Nested tasks need memory that ordinary ones, which may be waiting for them, cannot take.
        kept_memory = self._kept(memory) // 2 if ticket.is_nested else memory // 4
        if is_neediest or not share.cells:
            kept_slots = min(kept_slots, share.count[State.RUNNING])
            kept_memory = min(kept_memory, share.memory_mib)
        if memory - sum(w.memory_mib_used for w in workers) - ticket.memory_mib < kept_memory:
            return Obstacle.NO_MEMORY
        if slots - sum(worker.slots_used for worker in workers) - 1 < kept_slots:
            return Obstacle.NO_SLOT
        if self.is_shared and share.cells and not self._leaves_room(ticket, workers):
            return Obstacle.NO_MEMORY
        return None

    def _leaves_room(self, ticket: Ticket, workers: list[Worker]) -> bool:
        """A quarter of the memory is no use if it is less than a task, or split between runners."""
        wanted = min(self.usual_mib, max(worker.memory_mib for worker in workers) // 2)
        *others, most = sorted(worker.memory_mib - worker.memory_mib_used for worker in workers)
        return max([most - ticket.memory_mib, *others]) >= wanted

    def _kept(self, amount: int) -> int:
        return -(-amount // 4) if self.is_shared else 0

    def _move(self, ticket: Ticket, event: Event, now: float) -> None:
        after, share = TRANSITIONS[ticket.state, event], ticket.share
        share.charge(0, now)
        share.count[ticket.state] -= 1
        if ticket.state is State.RUNNING:
            ticket.seconds_run += now - ticket.since
        elif ticket.state is State.QUEUED:
            del ticket.lane[ticket]
            if not share.count[State.QUEUED]:
                del self._backlog[share]
        self._enter(ticket, after, now)

    def _enter(self, ticket: Ticket, state: State, now: float) -> None:
        ticket.state, ticket.since = state, now
        ticket.share.count[state] += 1
        if state is State.QUEUED:
            ticket.lane[ticket] = None
            self._backlog[ticket.share] = None

    def _free_slot(self, ticket: Ticket) -> None:
        if ticket.worker and ticket.has_slot:
            ticket.worker.slots_used -= 1
            ticket.has_slot = False

    def _vacate(self, ticket: Ticket) -> None:
        if worker := ticket.worker:
            self._free_slot(ticket)
            del worker.tickets[ticket.id]
            worker.memory_mib_used -= ticket.memory_mib
            ticket.share.memory_mib -= ticket.memory_mib
            ticket.worker = None


def _own_quota(ticket: Ticket) -> Obstacle | None:
    share, tenant = ticket.share, ticket.share.tenant
    cells_per_slot = _CELLS_PER_SLOT_NESTED if ticket.is_nested else _CELLS_PER_SLOT
    if share.cells >= cells_per_slot * tenant.concurrency:
        return Obstacle.OWN_CELLS
    if share.count[State.RUNNING] >= tenant.concurrency:
        return Obstacle.OWN_CONCURRENCY
    if share.unread_bytes > tenant.queue_mib * MIB:
        return Obstacle.UNREAD_RESULTS
    return None
