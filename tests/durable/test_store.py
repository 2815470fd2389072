import asyncio
import json
import os
import shutil
import sqlite3
import stat
import threading
from contextlib import closing, nullcontext
from datetime import timedelta

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from msgspec.structs import asdict
from sqlalchemy import NullPool, Pool, create_engine, event, insert, text

from taskcell import InvalidInput
from taskcell_engine.binary import BinaryStore, describe
from taskcell_engine.durable import Executor, running
from taskcell_engine.http import Credentials, Network
from taskcell_engine.plan import make_plan
from taskcell_engine.server.metrics import Metrics
from taskcell_engine.services import Clock, Services
from taskcell_engine.store import (
    Firing,
    Retention,
    Store,
    StoreUnavailable,
    Summary,
    database,
    schema,
)
from taskcell_engine.store.database import Database
from taskcell_engine.store.pruning import delete_executions
from taskcell_engine.store.schema import executions
from tests.durable.world import DAY, World, run, settle, start, stored
from tests.engine.flows import Flow
from tests.http.mock import Mock
from tests.services import eventually

pytestmark = pytest.mark.anyio


def sql(store, statement):
    engine = create_engine(store.url)
    with engine.begin() as connection:
        result = connection.execute(text(statement))
        values = result.scalars().all() if result.returns_rows else None
    engine.dispose()
    return values


async def test_the_migrations_give_the_schema_that_the_code_expects(url):
    async with await Store.open(url) as store:
        assert sql(store, "SELECT version_num FROM taskcell_schema") == [schema.REVISION]
        engine = create_engine(store.url)
        with engine.connect() as connection:
            options = {"version_table": "taskcell_schema"}
            context = MigrationContext.configure(connection, opts=options)
            assert compare_metadata(context, schema.metadata) == []
        engine.dispose()


async def test_a_newer_schema_is_left_alone(url):
    async with await Store.open(url) as store:
        sql(store, "UPDATE taskcell_schema SET version_num = '9999'")
    with pytest.raises(StoreUnavailable, match="needs a newer taskcell"):
        await Store.open(url)


async def test_a_bad_address_is_refused_without_its_password(tmp_path):
    with pytest.raises(InvalidInput, match="--db takes") as unknown:
        await Store.open("mysql://me:hunter2@localhost/db")
    with pytest.raises(StoreUnavailable) as absent:
        await Store.open(f"postgresql://me:hunter2@/db?host={tmp_path}")
    assert "hunter2" not in f"{unknown.value}{absent.value}"


async def test_the_state_folder_is_private(tmp_path, monkeypatch):
    monkeypatch.setenv("TASKCELL_HOME", str(home := tmp_path / "a?b #é"))
    async with World(None).process() as executor:
        await run(executor, Flow())
        modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in (home, *home.rglob("*"))}
    assert "executions.db-wal" in modes
    assert set(modes.values()) == {0o700, 0o600}


async def test_a_short_execution_takes_four_statements_and_shares_its_commits(local):
    statements = []

    def trace(connection, *_):
        connection.set_trace_callback(lambda sql: statements.append(sql.split()[0]))

    async with local.process(sweeps=False, lease_seconds=60) as executor:
        await run(executor, flow := Flow().add("A", "noOp").add("B", "noOp"))
        event.listen(Pool, "checkout", trace)
        for accepted in await asyncio.gather(*(start(executor, flow) for _ in range(20))):
            await accepted.stopped()
        event.remove(Pool, "checkout", trace)
    # Leases may have been renewed meanwhile.
    assert 80 <= sum(verb not in ("BEGIN", "COMMIT") for verb in statements) < 90
    assert 0 < statements.count("COMMIT") < 10


async def test_a_schedule_fires_once_across_servers(world):
    plan, noon = make_plan(Flow().load()), world.clock.now()
    async with world.process() as first, world.process() as second:
        tick = Firing("report/Noon", noon)
        fired = await asyncio.gather(*(s.fire(plan, None, tick) for s in [first, second] * 3))
        assert fired.count(None) == 5
        assert await first.fire(plan, None, tick._replace(at=noon + timedelta(days=1)))
        assert await second.fire(plan, None, tick) is None
        assert len(await first.store.newest(9)) == 2


async def test_pruning_keeps_the_young_the_newest_and_all_that_has_not_ended(world):
    async def prune(**rule):
        await store.prune(Retention(**rule), world.clock.now())
        return {row.id for row in await store.newest(9)}

    world.add("called", Flow())
    waits = (
        Flow().add("Call", "executeWorkflow", workflowId="called").add("Wait", "wait", amount=999)
    )
    async with world.process(sweeps=False) as executor:
        store, ids = executor.store, []
        for flow in (waits, *(Flow().add(name, "noOp") for name in "ABC")):
            ids.append((await run(executor, flow)).execution.id)
            await world.clock.sleep(DAY)
        assert await prune(days=2.5) == {ids[0], ids[2], ids[3]}
        assert await prune(count=1) == {ids[0], ids[3]}
        sql(store, "UPDATE workflows SET used_at = 0")
        assert await prune(count=0) == {ids[0]}
        assert sql(store, "SELECT DISTINCT execution_id FROM journal") == ids[:1]
        assert len(sql(store, "SELECT version FROM workflows")) == 2
        assert (await stored(executor, ids[0])).status == "waiting"


def test_pruning_a_batch_does_not_scan_the_executions_that_stay(tmp_path):
    steps = []
    with closing(Database(f"sqlite:///{tmp_path}/db")) as database, database.transaction() as c:
        names = dict.fromkeys(("workflow_version", "workflow_id", "workflow_name", "mode"), "")
        rows = (
            Summary(id=str(n), status="success", created_at=Clock().now(), **names)
            for n in range(2000)
        )
        c.execute(insert(executions), [*map(asdict, rows)])
        c.connection.set_progress_handler(lambda: steps.append(1), 100)
        assert delete_executions(c, [str(n) for n in range(100)]) == 100
    assert len(steps) < 150


async def test_names_and_errors_may_hold_anything(world):
    flow = Flow().add("a\0'b", "stopAndError", errorMessage="c\0%s:d")
    flow.document["name"] = "e\0'; --"
    async with world.process() as executor:
        assert (await run(executor, flow)).error.message == "c\0%s:d"
        assert len(await executor.store.newest(5, workflow="e\0'; --")) == 1


async def test_a_full_disk_refuses_what_does_not_fit_and_nothing_else(local, monkeypatch):
    settings = (*database._SQLITE_SETTINGS, "max_page_count = 200")
    monkeypatch.setattr(database, "_SQLITE_SETTINGS", settings)
    large = BinaryStore()
    large.put(os.urandom(2**20), describe(b""))
    async with local.process() as executor:
        both = [run(executor, Flow(), binaries=large), run(executor, Flow())]
        refusal, ran = await asyncio.gather(*both, return_exceptions=True)
        assert [row.id for row in await executor.store.newest(5)] == [ran.execution.id]
        assert sql(executor.store, "PRAGMA integrity_check") == ["ok"]
    assert isinstance(refusal, StoreUnavailable)
    assert "disk is full" in str(refusal)


@pytest.mark.parametrize("fits", [True, False])
async def test_a_head_start_has_no_effect_unless_it_is_saved(local, monkeypatch, caplog, fits):
    settings = (*database._SQLITE_SETTINGS, "max_page_count = 200")
    monkeypatch.setattr(database, "_SQLITE_SETTINGS", settings)
    local.extras, files = [Network(["127.0.0.1"])], BinaryStore()
    files.put(os.urandom(10 if fits else 2**20), describe(b""))
    with Mock() as mock:
        flow = Flow().add("A", "noOp").add("Call", "httpRequest", 4.2, url=f"{mock.url}/echo")
        async with local.process() as executor:
            with nullcontext() if fits else pytest.raises(StoreUnavailable, match="disk is full"):
                await start(executor, flow, binaries=files, head_start=True)
            assert "A" in local.trail.nodes
            await settle(executor)
            assert [row.status for row in await executor.store.newest(5)] == ["success"] * fits
    assert len(mock.seen) == fits
    assert not caplog.records


async def test_a_head_start_that_is_refused_is_not_counted(tmp_path):
    metrics = Metrics()
    async with (
        await Store.open(f"sqlite:///{tmp_path}/state/db") as store,
        Executor(store, Services(), [metrics], sweeps=False) as executor,
    ):
        await (await start(executor, Flow(), head_start=True)).stopped()
        shutil.rmtree(tmp_path / "state")
        with pytest.raises(StoreUnavailable):
            await start(executor, Flow(), head_start=True)
    assert b'taskcell_executions_total{status="success"} 1.0' in metrics.page({}, {}).body


async def test_stopping_does_not_call_off_a_slow_first_save(local, monkeypatch, caplog):
    monkeypatch.setattr(running, "_HANDING_BACK_SECONDS", 0.05)
    async with local.process(sweeps=False) as executor:
        rival = sqlite3.connect(executor.store.url.database)
        rival.execute("BEGIN IMMEDIATE")
        accepting = asyncio.create_task(start(executor, Flow(), head_start=True))
        await asyncio.sleep(0.05)
        asyncio.get_running_loop().call_later(0.3, rival.close)
    accepted = await accepting
    async with local.process(sweeps=False) as executor:
        assert await executor.store.summary(accepted.id)
    assert not caplog.records


async def test_a_save_that_loses_its_connection_gives_the_reason(postgres_url):
    end_waiters = "SELECT pg_terminate_backend(pid) FROM pg_locks WHERE NOT granted"
    async with World(postgres_url).process(sweeps=False) as executor:
        with create_engine(executor.store.url, poolclass=NullPool).begin() as rival:
            rival.execute(text("LOCK executions"))
            accepting = asyncio.create_task(start(executor, Flow()))
            await asyncio.to_thread(eventually, lambda: rival.scalar(text(end_waiters)))
        with pytest.raises(StoreUnavailable, match="administrator command"):
            await accepting
        assert (await run(executor, Flow())).execution.status == "success"


async def test_nothing_is_accepted_into_a_deleted_file(tmp_path):
    async with World(f"sqlite:///{tmp_path}/state/db").process(sweeps=False) as executor:
        await run(executor, Flow())
        shutil.rmtree(tmp_path / "state")
        with pytest.raises(StoreUnavailable, match="state/db cannot be used"):
            await start(executor, Flow())


async def test_an_execution_outlasts_an_outage_that_refuses_new_ones(postgres, postgres_url):
    world = World(postgres_url)
    world.extras = [Network(["127.0.0.1"])]
    is_down = threading.Event()

    def unplug(_):
        postgres.stop()
        is_down.set()
        return 200, {}, b""

    with Mock() as mock:
        mock.routes["unplug"] = unplug
        flow = Flow().add("Unplug", "httpRequest", 4.2, url=f"{mock.url}/unplug").add("B", "noOp")
        async with world.process() as executor:
            accepted = await start(executor, flow)
            assert await asyncio.to_thread(is_down.wait, 30)
            try:
                with pytest.raises(StoreUnavailable):
                    await start(executor, Flow())
            finally:
                await asyncio.to_thread(postgres.start)
            assert (await accepted.stopped()).execution.status == "success"
    assert len(mock.seen) == 1


async def test_credentials_never_enter_the_store(local, tmp_path):
    data = {"name": "key", "value": "hunter2"}
    entry = {"id": "1", "name": "Key", "type": "httpHeaderAuth", "data": data}
    (file := tmp_path / "credentials.json").write_text(json.dumps([entry]))
    local.extras = [Network(["127.0.0.1"]), Credentials.read(file)]
    with Mock() as mock:
        flow = Flow().add(
            "Get",
            "httpRequest",
            4.2,
            settings={"credentials": {"httpHeaderAuth": {"id": "1", "name": "Key"}}},
            url=mock.reply(status=500),
            authentication="genericCredentialType",
            genericAuthType="httpHeaderAuth",
        )
        async with local.process() as executor:
            await run(executor, flow)
            (row,) = await executor.store.newest(1)
            contents = await executor.store.contents(row)
    assert mock.seen[0].headers["key"] == "hunter2"
    assert "hunter2" not in repr(contents)


async def test_closing_waits_for_a_write_that_follows_the_last(url):
    async def twice():
        return [await writer.submit(lambda _, n=n: n, can_wait=True) for n in range(2)]

    async with await Store.open(url) as store:
        writer = store._writer
        writing = asyncio.create_task(twice())
        await asyncio.sleep(0)
    assert writing.done() and writing.result() == [0, 1]
