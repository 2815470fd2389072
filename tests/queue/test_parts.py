import asyncio
import sys

import pytest
from procrastinate.schema import SchemaManager

from taskcell import InvalidInput
from taskcell_engine.durable import Executor
from taskcell_engine.library import Library
from taskcell_engine.plan import make_plan
from taskcell_engine.queue import dispatch_if_queued, jobs, replies, require_postgresql, schema
from taskcell_engine.queue.link import linked
from taskcell_engine.queue.publication import Publication, publish
from taskcell_engine.replies import Reply
from taskcell_engine.services import Services
from taskcell_engine.store import Change, Store, StoreUnavailable
from tests.engine.flows import Flow
from tests.queue.deployment import query

pytestmark = pytest.mark.anyio


@pytest.fixture
async def store(postgres_url):
    async with await Store.open(postgres_url) as store:
        yield store


@pytest.fixture
async def link(store):
    async with linked(store) as link:
        await schema.apply(link)
        yield link


async def accept(store):
    executor = Executor(store, Services(), dispatch=jobs.dispatch)
    return (await executor.accept(make_plan(Flow().load()), None)).id


@pytest.mark.parametrize("command", [["worker"], ["serve", ".", "--queue"]])
def test_sqlite_is_refused(cli, command):
    refused = cli(*command)
    assert refused.returncode == 2
    assert "Queue mode needs PostgreSQL" in refused.stderr


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "procrastinate", None)
    with pytest.raises(InvalidInput, match=r"pip install 'taskcell\[postgres\]'"):
        require_postgresql("postgresql:///taskcell")


async def test_the_schema_can_be_applied_by_many_at_once(store, postgres_url):
    async def apply():
        async with linked(store) as link:
            await schema.apply(link)

    assert await dispatch_if_queued(store) is None
    await asyncio.gather(*(apply() for _ in range(6)))
    assert query(postgres_url, "SELECT revision FROM queue_publication") == [(0,)]
    assert await dispatch_if_queued(store) is jobs.dispatch


async def test_a_later_procrastinates_migration_is_applied_once(link, monkeypatch, tmp_path):
    (tmp_path / "00.00.00_01_old.sql").write_text("SELECT 1 / 0")
    (tmp_path / "99.00.00_01_pre_new.sql").write_text("CREATE TABLE added (); SELECT '100%'")
    monkeypatch.setattr(SchemaManager, "get_migrations_path", lambda: tmp_path)
    await schema.apply(link)
    await schema.apply(link)
    assert await link.run("SELECT count(*) FROM added") == [(0,)]


@pytest.mark.parametrize("table", ["procrastinate_jobs", "journal"])
async def test_an_execution_and_its_job_are_saved_together_or_not_at_all(store, link, table):
    counts = "SELECT (SELECT count(*) FROM executions), (SELECT count(*) FROM procrastinate_jobs)"
    await accept(store)
    assert await link.run(counts) == [(1, 1)]
    # It fails only at the commit, when both have been written.
    await link.run(
        "CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''full''; END'"
    )
    await link.run(
        f"CREATE CONSTRAINT TRIGGER fail AFTER INSERT ON {table} INITIALLY DEFERRED"
        " FOR EACH ROW EXECUTE FUNCTION fail()"
    )
    with pytest.raises(StoreUnavailable, match="full"):
        await accept(store)
    assert await link.run(counts) == [(1, 1)]


async def test_an_execution_that_waits_long_for_a_worker_keeps_one_job(store, link):
    row = await store.summary(await accept(store))
    await store.write(Change(row, row), dispatch=jobs.dispatch)
    queue = jobs.Jobs(link)
    assert await queue.take(5) == [row.id]


async def test_only_the_owners_first_reply_counts_and_old_ones_go(store, link):
    execution, inbox = await accept(store), replies.Inbox(link)
    await link.run("UPDATE executions SET owner = 'successor'")
    with inbox.expecting() as (call, replied):
        for status, owner in ((201, "paused"), (202, "successor"), (203, "successor")):
            await replies.Outbox(link, execution, owner).send(call, Reply(status, {}, b"\0"))
        await replies.delete_old(link)
        await inbox.catch_up(call)
        assert replied.result() == Reply(202, {}, b"\0")
    await link.run("UPDATE queue_replies SET sent_at = sent_at - interval '3 minutes'")
    await replies.delete_old(link)
    assert await link.run("SELECT call FROM queue_replies") == []


async def test_a_publication_mirrors_the_folder(link, tmp_path):
    library, publication = Library(tmp_path), Publication()

    async def mirror():
        await publish(link, library.refresh(), "http://server")
        await publication.catch_up(link)
        return {path.name: bool(entry.problem) for path, entry in publication.entries.items()}

    for name in ("kept", "édité", "gone"):
        Flow().save(tmp_path / f"{name}.json")
    assert len(await mirror()) == 3
    kept = publication.find("kept")
    (tmp_path / "gone.json").unlink()
    (tmp_path / "broken.json").write_text("{")
    Flow().add("New", "noOp").save(tmp_path / "édité.json")
    assert await mirror() == {"broken.json": True, "kept.json": False, "édité.json": False}
    assert publication.find("kept") is kept
    assert "New" in publication.find("édité").nodes
    for path in tmp_path.iterdir():
        path.unlink()
    assert await mirror() == {}
