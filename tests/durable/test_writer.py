"""Which writes share a commit."""

import asyncio

import pytest

from taskcell_engine.store import Store, writer

pytestmark = pytest.mark.anyio


def transaction(connection):
    return connection.get_transaction()


async def commits_of_a_trickle(store, count):
    writes = []
    for _ in range(count):
        writes.append(store._writer.submit(transaction))
        await asyncio.wait(writes, timeout=0.01)
    return len(set(await asyncio.gather(*writes)))


async def burst(store, count):
    await asyncio.gather(*(store._writer.submit(transaction) for _ in range(count)))


async def test_after_a_crowd_the_next_commit_waits_until_as_many_have_come(url, monkeypatch):
    async with await Store.open(url) as store, asyncio.timeout(30):
        monkeypatch.setattr(writer, "_SECONDS_A_WRITE", 60)
        monkeypatch.setattr(writer, "_MAX_GATHER_SECONDS", 60)
        await burst(store, 8)
        monkeypatch.undo()
        assert await commits_of_a_trickle(store, 8) == 1


async def test_a_few_writers_are_not_kept_waiting(url, monkeypatch):
    monkeypatch.setattr(writer, "_SECONDS_A_WRITE", 60)
    monkeypatch.setattr(writer, "_MAX_GATHER_SECONDS", 60)
    async with await Store.open(url) as store, asyncio.timeout(30):
        await burst(store, 5)
        assert await store._writer.submit(lambda _: "written") == "written"


async def test_a_write_is_made_though_the_crowd_does_not_return(url):
    async with await Store.open(url) as store, asyncio.timeout(30):
        await burst(store, 8)
        assert await store._writer.submit(lambda _: "written") == "written"
