"""Clients on several event loops. gRPC's poller is shared, so each gets a process of its own."""

import subprocess
import sys

import pytest

START = """
import asyncio
from taskcell import AsyncClient, Client
client = Client()
"""
SIDE_BY_SIDE = """
async def main():
    async with AsyncClient() as other:
        blocking = asyncio.to_thread(lambda: [client.run("return []").ok for _ in range(30)])
        done, *results = await asyncio.gather(
            blocking, *(other.run("return []") for _ in range(30))
        )
    assert all(done) and all(result.ok for result in results)
asyncio.run(main())
"""
ONE_AFTER_ANOTHER = """
async def main():
    async with AsyncClient() as other:
        assert (await other.run("return []")).ok
for _ in range(40):
    assert client.run("return []").ok
    asyncio.run(main())
"""
# Either loop may be the one to hand the other its event, and may be preempted as it does.
HANDING_OVER_LATE = """
import random, time
chance, hand_over = random.Random(0), asyncio.BaseEventLoop.call_soon_threadsafe
def late(*arguments, **options):
    time.sleep(chance.choice([0, 0.01]))
    return hand_over(*arguments, **options)
asyncio.BaseEventLoop.call_soon_threadsafe = late
"""
PROGRAMS = {
    "at once": SIDE_BY_SIDE,
    "in turn": ONE_AFTER_ANOTHER,
    "in turn, on a busy machine": HANDING_OVER_LATE + ONE_AFTER_ANOTHER,
}


@pytest.mark.parametrize("program", PROGRAMS.values(), ids=PROGRAMS)
def test_they_work_and_log_no_error(broker_env, program):
    done = subprocess.run([sys.executable, "-c", START + program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
