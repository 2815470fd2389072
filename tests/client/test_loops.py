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


@pytest.mark.parametrize("program", [SIDE_BY_SIDE, ONE_AFTER_ANOTHER], ids=["at once", "in turn"])
def test_they_work_and_log_no_error(broker_env, program):
    done = subprocess.run([sys.executable, "-c", START + program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
