"""How cells share the cores."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from taskcell import Client
from tests.services import BrokerProcess, eventually

LOWEST = 19


@pytest.fixture
def broker():
    with BrokerProcess() as broker:
        yield broker


def at_lowest_priority(broker):
    return [cell for cell in broker.descendants() if cell.nice() == LOWEST]


def test_a_long_task_that_runs_alone_leaves_its_cell_as_it_was(broker):
    spin = "for (const end = Date.now() + 500; Date.now() < end; ); return []"
    with Client(broker.address) as client:
        assert client.run(spin, language="javascript").ok
    assert not at_lowest_priority(broker)
    eventually(
        lambda: all(
            (os.sched_getscheduler(cell.pid), os.sched_getaffinity(cell.pid))
            == (os.SCHED_OTHER, os.sched_getaffinity(0))
            for cell in broker.descendants()
        )
    )


def test_long_tasks_in_company_drop_to_the_lowest_priority(broker):
    with ThreadPoolExecutor() as pool, Client(broker.address) as client:
        pool.submit(client.run, "for (;;);", language="javascript")
        pool.submit(client.run, "while True: pass")
        eventually(lambda: len(at_lowest_priority(broker)) == 2)


def test_tasks_that_wait_get_more_cells_than_there_are_cores(broker):
    count = min(len(os.sched_getaffinity(0)) + 3, 12)
    everyone = threading.Barrier(count, timeout=60)
    with Client(broker.address, functions={"meet": everyone.wait}) as client:
        script = "return {place: await host.meet()}"
        results = client.map(script, [[]] * count, language="javascript")
        assert sorted(result.items[0]["json"]["place"] for result in results) == [*range(count)]
