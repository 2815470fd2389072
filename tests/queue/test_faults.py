"""Workers that die, pause or drain, and a database that goes away."""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from tests.postgres import running_cluster
from tests.queue.deployment import QueueingHost, Worker, fetching, newest, query
from tests.server.hosts import CALL_OURSELVES, LAST_NODE, code, hook, save_all
from tests.services import BrokerProcess, eventually


@pytest.fixture(scope="module")
def cluster():
    """Not the shared one, as it is stopped."""
    with running_cluster() as cluster:
        yield cluster


@pytest.fixture(scope="module")
def db(cluster):
    return cluster.new_database()


@pytest.fixture(scope="module")
def host(db, mock, tmp_path_factory):
    flows = {"steps": fetching(hook("steps", **LAST_NODE), mock, "before", "held", "after")}
    flows["self"] = code(hook("self", **LAST_NODE), CALL_OURSELVES)
    with QueueingHost(save_all(tmp_path_factory.mktemp("queue") / "flows", flows), db) as host:
        yield host


@pytest.fixture
def start_worker(db):
    with ExitStack() as stack:
        yield lambda *options, **more: stack.enter_context(Worker(db, *options, **more))


@pytest.fixture
def call(host, mock, request):
    """A request whose execution makes three calls to the mock. The second is held."""
    names = {step: f"{step}-{request.node.name}" for step in ("before", "held", "after")}
    pool = ThreadPoolExecutor()
    answer = pool.submit(host.call, "steps", names)
    yield SimpleNamespace(
        answer=answer.result,
        wait_until_held=lambda count=1: mock.wait_for(names["held"], count),
        release=lambda: mock.release(names["held"]),
        counts=lambda: [mock.calls[name] for name in names.values()],
    )
    pool.shutdown(wait=False)


def test_a_killed_workers_execution_moves_and_its_caller_is_answered(call, start_worker):
    doomed = start_worker("--lease-seconds", 1)
    call.wait_until_held()
    doomed.process.kill()
    call.release()
    start_worker()
    assert call.answer().json == {"call": 1}
    assert call.counts() == [1, 2, 1]


def test_a_paused_worker_cannot_write_over_its_successor(call, start_worker, db, host):
    paused = start_worker("--lease-seconds", 1, "--log-level", "debug")
    call.wait_until_held()
    paused.process.send_signal(signal.SIGSTOP)
    successor = start_worker()
    call.wait_until_held(2)
    call.release()
    assert call.answer().status == 200
    execution = newest(db, "steps", "success")
    saved = "SELECT * FROM executions JOIN journal ON id = execution_id WHERE id = %s"
    before = sorted(query(db, saved, execution))
    # As the others do once it has been silent for a minute.
    query(db, "DELETE FROM procrastinate_workers")
    successor.process.kill()
    paused.process.send_signal(signal.SIGCONT)
    paused.wait_for("execution stopped")
    assert sorted(query(db, saved, execution)) == before
    assert call.counts() == [1, 2, 1]
    assert host.call("steps", dict.fromkeys(("before", "held", "after"), "next")).status == 200


def test_sigterm_finishes_what_is_running_and_takes_no_more(call, start_worker, host, db):
    worker = start_worker()
    call.wait_until_held()
    worker.process.terminate()
    worker.wait_for("draining")
    with ThreadPoolExecutor() as pool:
        late = pool.submit(host.call, "steps", dict.fromkeys(("before", "held", "after"), "late"))
        queued = newest(db, "steps", "queued")
        call.release()
        assert (call.answer().status, worker.process.wait(30)) == (200, 0)
        assert call.counts() == [1, 1, 1]
        assert newest(db, "steps", "queued") == queued
        # Its job is lost, too, as if a worker had died just after taking it.
        query(db, "UPDATE procrastinate_jobs SET status = 'doing'")
        query(db, "UPDATE executions SET lease_until = 0 WHERE id = %s", queued)
        start_worker()
        assert late.result().status == 200
    eventually(lambda: not query(db, "SELECT id FROM procrastinate_jobs"))


def test_what_outlasts_the_drain_is_handed_to_the_next_worker(call, start_worker, db):
    worker = start_worker("--drain-seconds", 0)
    call.wait_until_held()
    worker.process.terminate()
    assert worker.process.wait(30) == 0
    assert query(db, "SELECT crashes FROM executions WHERE status = 'queued'") == [(0,)]
    call.release()
    start_worker()
    assert call.answer().status == 200
    assert call.counts() == [1, 2, 1]


def test_a_server_that_stops_tells_its_caller_that_the_execution_is_saved(postgres_url, tmp_path):
    flows = save_all(tmp_path / "flows", {"idle": hook("idle", **LAST_NODE)})
    with (
        QueueingHost(flows, postgres_url, "--drain-seconds", 0) as host,
        ThreadPoolExecutor() as pool,
    ):
        answer = pool.submit(host.call, "idle")
        newest(postgres_url, "idle", "queued")
        host.process.terminate()
        assert answer.result().status == 202


def test_a_script_that_calls_our_own_webhook_never_deadlocks(host, start_worker, tmp_path):
    home = {"TASKCELL_HOME": str(tmp_path)}
    with BrokerProcess("--slots", 1, env=home) as broker:
        start_worker("--broker", broker.address, env=home)
        # Far more than there are cells: the innermost is failed rather than left to wait.
        *outer, innermost = host.call("self", {"n": 50}).json["statuses"]
    assert (set(outer), innermost) == ({200}, 500)


def test_all_carry_on_after_the_database_restarts(call, start_worker, cluster, host):
    worker, others = start_worker(), dict.fromkeys(("before", "held", "after"), "other")
    call.wait_until_held()
    cluster.stop()
    try:
        assert host.call("steps", others).status == 503
        call.release()
        worker.wait_for("The queue cannot be used")
    finally:
        cluster.start()
    assert call.answer().status == 200
    assert call.counts() == [1, 1, 1]
    assert host.call("steps", others).json == {"call": 3}
    assert "Traceback" not in worker.log + host.log
