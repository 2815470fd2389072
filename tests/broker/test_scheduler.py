"""The scheduler does no I/O, so hours of traffic take milliseconds."""

import heapq
import itertools
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskcell_broker.admission import RateLimit
from taskcell_broker.config import Tenant
from taskcell_broker.ledger import Share, Ticket, Worker
from taskcell_broker.lifecycle import TRANSITIONS, Event, State
from taskcell_broker.scheduler import Obstacle, Scheduler

PYTHON, JAVASCRIPT = 1, 2


class Bench:
    def __init__(self, slots=16, memory_mib=2**20, languages=(PYTHON,), is_shared=True):
        self.scheduler, self.now, self.ids = Scheduler(), 0.0, itertools.count()
        self.scheduler.is_shared, self.scheduler.usual_mib = is_shared, 512
        self.worker = Worker("worker", languages, slots, memory_mib)
        self.scheduler.workers.append(self.worker)
        self.failed = []

    def add(self, share, count=1, language=PYTHON, memory_mib=16, is_nested=False):
        options = {"language": language, "memory_mib": memory_mib, "is_nested": is_nested}
        tickets = [Ticket(id=next(self.ids), share=share, size=1, **options) for _ in range(count)]
        for ticket in tickets:
            self.scheduler.add(ticket, self.now)
        return tickets

    def dispatch(self):
        started = []
        while decision := self.scheduler.decide(self.now):
            if isinstance(decision.outcome, Obstacle):
                self.failed.append(decision)
                self.scheduler.end(decision.ticket, self.now)
            else:
                self.scheduler.start(*decision, self.now)
                started.append(decision.ticket)
        return started

    def saturate(self, durations, seconds):
        """Keeps each share's queue full, and returns the seconds that each got."""
        ends, got, until = [], Counter(), self.now + seconds
        while self.now < until:
            for share in durations:
                self.add(share, 20 - share.queued)
            for ticket in self.dispatch():
                heapq.heappush(ends, (self.now + durations[ticket.share], ticket.id, ticket))
            self.now, _, ticket = heapq.heappop(ends)
            self.scheduler.end(ticket, self.now)
            got[ticket.share] += durations[ticket.share]
        for _, _, ticket in ends:
            self.scheduler.end(ticket, self.now)
        return got


def share(**settings):
    return Share("tenant", Tenant(**settings))


@pytest.mark.parametrize("weight", [1, 3, 8])
@pytest.mark.parametrize("durations", [(1, 1), (1, 0.05), (0.05, 1)])
def test_shares_follow_weight_and_time_not_count(weight, durations):
    heavy, light = share(weight=weight), share()
    got = Bench().saturate(dict(zip((heavy, light), durations, strict=True)), 60)
    assert got[heavy] / got[light] == pytest.approx(weight, rel=0.15)


def test_idle_time_is_not_saved_up():
    bench, early, late = Bench(), share(), share()
    bench.saturate({early: 1}, 300)
    got = bench.saturate({early: 1, late: 1}, 30)
    assert got[early] / got[late] == pytest.approx(1, rel=0.15)


def test_endless_loops_leave_room_for_others():
    bench = Bench(slots=16)
    bench.add(share(), 100)
    assert len(bench.dispatch()) == 12
    bench.now = 1
    for _ in range(4):
        assert bench.add(share()) == bench.dispatch()


def test_a_lone_tenant_gets_every_slot():
    bench = Bench(slots=16, is_shared=False)
    bench.add(share(), 100)
    assert len(bench.dispatch()) == 16


def test_parking_and_resuming_does_not_take_the_room_kept_for_others():
    bench, greedy = Bench(slots=16), share()
    bench.add(greedy, 36)
    parked = []
    while started := bench.dispatch():
        parked += started
        for ticket in started:
            bench.scheduler.wait(ticket, 0)
    for ticket in parked:
        bench.scheduler.resume(ticket, 0)
    assert len(parked) == 36
    assert bench.add(share()) == bench.dispatch()


def test_memory_is_kept_for_others_too():
    bench = Bench(memory_mib=4096)
    queued = bench.add(share(), 100, memory_mib=512)
    assert len(bench.dispatch()) == 6
    assert bench.scheduler.place(queued[-1]) is Obstacle.NO_MEMORY
    assert bench.add(share(), memory_mib=512) == bench.dispatch()


@pytest.mark.parametrize("budgets", [[1024], [1365], [2600], [1365] * 3, [600, 1400], [900] * 5])
@pytest.mark.parametrize("memory_mib", [100, 512])
@pytest.mark.parametrize("is_nested", [False, True])
def test_what_is_kept_has_room_for_a_usual_task(budgets, memory_mib, is_nested):
    bench = Bench()
    bench.scheduler.workers = [Worker("worker", [PYTHON], 64, budget) for budget in budgets]
    bench.add(share(), 100, memory_mib=memory_mib, is_nested=is_nested)
    assert bench.dispatch()
    assert bench.add(share(), memory_mib=min(512, max(budgets) // 2)) == bench.dispatch()


def test_a_language_without_a_runner_does_not_block_the_other():
    bench, tenant = Bench(), share()
    (stuck,) = bench.add(tenant, language=JAVASCRIPT)
    assert bench.add(tenant) == bench.dispatch()
    assert bench.scheduler.place(stuck) is Obstacle.NO_RUNNER


def test_nested_tasks_go_first_and_fail_rather_than_deadlock():
    bench, tenant = Bench(), share(concurrency=1)
    bench.add(tenant, 10)
    for _ in range(3):
        bench.scheduler.wait(*bench.dispatch(), 0)
    assert bench.dispatch() == []
    nested = bench.add(tenant, is_nested=True)
    assert bench.dispatch() == nested
    (deeper,) = bench.add(tenant, is_nested=True)
    assert (bench.dispatch(), bench.failed) == ([], [])  # the running one may yet end
    bench.scheduler.wait(*nested, 0)
    assert (bench.dispatch(), bench.failed) == ([], [(deeper, Obstacle.OWN_CELLS)])


MOVES = {
    Event.HOLD: Scheduler.hold,
    Event.RELEASE: Scheduler.release,
    Event.WAIT: Scheduler.wait,
    Event.RESUME: Scheduler.resume,
    Event.RERUN: Scheduler.rerun,
    Event.END: Scheduler.end,
}
steps = st.tuples(st.sampled_from([None, None, *MOVES]), st.integers(0, 99), st.booleans())


@given(st.lists(steps, max_size=150))
def test_the_books_balance_whatever_happens(script):
    bench, tickets = Bench(slots=4, memory_mib=200), []
    shares = [share(concurrency=2), share(weight=2), share()]
    for event, number, is_nested in script:
        bench.now += 0.1
        if event is None:
            tickets += bench.add(shares[number % 3], memory_mib=16 + number, is_nested=is_nested)
        elif able := [t for t in tickets if (t.state, event) in TRANSITIONS]:
            MOVES[event](bench.scheduler, able[number % len(able)], bench.now)
        bench.dispatch()
        placed = [t for t in tickets if t.state in (State.RUNNING, State.WAITING)]
        assert bench.worker.memory_mib_used == sum(t.memory_mib for t in placed) <= 200
        assert bench.worker.slots_used == sum(t.has_slot for t in tickets) <= 4
        assert placed or not any(t.state is State.QUEUED for t in tickets)
    for ticket in tickets:
        if ticket.state is not State.DONE:
            bench.scheduler.end(ticket, bench.now)
    assert (bench.worker.tickets, bench.worker.slots_used, bench.scheduler.held_bytes) == ({}, 0, 0)


def test_every_state_can_end_and_none_follows_the_end():
    for state, event in itertools.product(State, Event):
        if state is State.DONE:
            assert (state, event) not in TRANSITIONS
        elif event is Event.END:
            assert TRANSITIONS[state, event] is State.DONE


@pytest.mark.parametrize("rate", [0.5, 1, 10, 1000])
def test_the_rate_limit_allows_a_seconds_burst_and_its_hint_is_exact(rate):
    limit, burst = RateLimit(), max(1, int(rate))
    assert [limit.take(rate, 100) for _ in range(burst)] == [0] * burst
    wait = limit.take(rate, 100)
    assert wait == pytest.approx(1 / rate)
    assert limit.take(rate, 100 + wait * 0.9) > 0
    assert limit.take(rate, 100 + wait) == 0
