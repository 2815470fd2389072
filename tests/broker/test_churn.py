"""Everything at once on a full broker: host calls, nested tasks, cancels and callers that leave."""

import asyncio
import contextlib
import random

import pytest

from taskcell import AsyncClient, BrokerUnavailable
from tests.broker.wire import Wire
from tests.services import TenantBroker, eventually

SCRIPTS = [
    ("python", "return n"),
    ("python", "print(n)\nreturn host.echo(n)"),
    ("python", "return host.nest(n)"),
    ("javascript", "return (await Promise.all([host.echo(n), host.echo(0)]))[0]"),
    ("javascript", "host.echo(0); return n"),
]


async def visit(address, tenant, dice):
    async def run(n, language="python", code="return n"):
        context = {"variables": {"n": n}}
        result = await client.run(code, language=language, mode="value", context=context)
        assert result.value == n
        return n

    async def run_within(seconds, *task):
        with contextlib.suppress(TimeoutError, BrokerUnavailable):
            async with asyncio.timeout(seconds):
                return await run(*task)

    functions = {"echo": lambda n: n, "nest": run}
    async with AsyncClient(address, token=tenant, functions=functions) as client:
        impatient = [
            asyncio.create_task(run_within(dice.random() / 5, n, *dice.choice(SCRIPTS)))
            for n in range(20)
        ]
        await asyncio.gather(*(run(n, *dice.choice(SCRIPTS)) for n in range(20, 30)))
        impatient += [asyncio.create_task(run_within(None, n, *SCRIPTS[2])) for n in range(5)]
        await asyncio.sleep(dice.random() / 50)
    await asyncio.gather(*impatient)


@pytest.mark.anyio
async def test_each_task_gets_its_own_answer_and_nothing_stays_taken():
    def is_idle():
        (runner,) = operator.status().runners
        return runner.slots_used == runner.memory_mib_used == 0

    tenants = dict.fromkeys("ab", "concurrency = 2")
    with (
        TenantBroker(tenants, "--slots", 3, "--memory-budget", 100_000) as broker,
        Wire(broker, "operator") as operator,
    ):
        await asyncio.gather(*(visit(broker.address, t, random.Random(t)) for t in tenants))
        eventually(is_idle)
        assert "Traceback" not in broker.log
        broker.process.terminate()
        assert broker.process.wait(30) == 0
