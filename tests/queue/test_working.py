"""Two servers and a worker, in good health."""

import json
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import pytest

from tests.queue.deployment import QueueingHost, Worker, fetching, newest, query
from tests.server.hosts import (
    BY_NODE,
    LAST_NODE,
    code,
    hook,
    request,
    respond,
    save_all,
    setting,
    triggered,
)
from tests.services import eventually


def callee(word):
    return setting(
        triggered("executeWorkflowTrigger", 1.1, inputSource="passthrough"), "Set", word=word
    )


def flows(mock):
    failing = hook("failing", flow_settings={"errorWorkflow": "handler"}, **LAST_NODE)
    report = f"={mock.url}/reported-{{{{ $json.execution.id }}}}"
    pausing = hook("pausing", **BY_NODE)
    respond(pausing, respondWith="text", responseBody="={{ $execution.resumeUrl }}")
    pausing.add("Wait", "wait", 1.1, resume="webhook", httpMethod="POST", **LAST_NODE)
    own_webhook = "={{ $json.webhookUrl.replace('looping', 'echo') }}"
    return {
        "echo": setting(hook("echo", **LAST_NODE), "Set", said="={{ $json.body.say }}"),
        "script": code(hook("script", **LAST_NODE), "return [{json: {colour: $env.COLOUR}}]"),
        "file": respond(hook("file", options={"rawBody": True}, **BY_NODE), respondWith="binary"),
        "early": fetching(respond(hook("early", **BY_NODE), respondWith="noData"), mock, "a"),
        "caller": hook("caller", **LAST_NODE).add("Call", "executeWorkflow", 1.2, workflowId="sub"),
        "sub": callee("old"),
        "failing": fetching(failing, mock, "a", "b"),
        "handler": triggered("errorTrigger").add("Report", "httpRequest", 4.2, url=report),
        "pausing": setting(pausing, "Set", got="={{ $json.body.answer }}"),
        "sleeping": fetching(hook("sleeping").add("Wait", "wait", 1.1, unit="days"), mock, "a"),
        "slow": fetching(hook("slow", **LAST_NODE), mock, "a", "b"),
        "looping": hook("looping", **LAST_NODE).add(
            "Own", "httpRequest", 4.2, method="POST", url=own_webhook
        ),
    }


@pytest.fixture(scope="module")
def db(postgres):
    return postgres.new_database()


@pytest.fixture(scope="module")
def processes(db, mock, shared_broker, tmp_path_factory):
    """They start at the same moment, on an empty database."""
    folder = save_all(tmp_path_factory.mktemp("queue") / "flows", flows(mock))
    options = ("--broker", shared_broker.address, "--env", "COLOUR=teal", "--concurrency", 2)
    starts = [partial(QueueingHost, folder, db)] * 2 + [partial(Worker, db, *options)]
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        yield list(pool.map(lambda start: stack.enter_context(start()), starts))


@pytest.fixture
def hosts(processes):
    return processes[:2]


@pytest.fixture
def host(hosts, db):
    """The one whose address the worker has been given."""
    [(url,)] = query(db, "SELECT public_url FROM queue_publication")
    return next(host for host in hosts if host.url == url)


@pytest.fixture
def executions(cli, db):
    return lambda *arguments: cli("executions", *arguments, "--db", db)


def test_each_reply_reaches_the_server_that_holds_its_request(hosts, db):
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda n: hosts[n % 2].call("echo", {"say": f"n{n}"}), range(40))
        assert [answer.json for answer in answers] == [{"said": f"n{n}"} for n in range(40)]
    eventually(lambda: query(db, "SELECT count(*) FROM procrastinate_jobs") == [(0,)])
    assert query(db, "SELECT count(*) FROM procrastinate_events") == [(0,)]


def test_scripts_run_on_the_worker_with_its_options(host):
    assert host.call("script").json == {"colour": "teal"}


def test_a_large_binary_reply_arrives_whole(host):
    content = random.Random(1).randbytes(6 * 2**20)
    answer = host.call("file", content, content_type="image/png")
    assert (answer.status, answer.headers["content-type"]) == (200, "image/png")
    assert answer.body == content


def test_respond_to_webhook_answers_while_the_execution_goes_on(host, mock, db):
    assert host.call("early", {"a": "held-early"}).status == 200
    mock.wait_for("held-early")
    mock.release("held-early")
    newest(db, "early", "success")


def test_workers_follow_the_servers_folder(host):
    assert host.call("caller").json == {"word": "old"}
    callee("new").save(host.folder / "sub.json")
    eventually(lambda: host.call("caller").json == {"word": "new"})
    (host.folder / "sub.json").unlink()
    eventually(lambda: host.call("caller").status == 500)


def test_a_failure_starts_the_error_workflow_and_is_retried_on_a_worker(host, mock, db, executions):
    mock.broken.add("fragile")
    assert host.call("failing", {"a": "sound", "b": "fragile"}).status == 500
    failed = newest(db, "failing", "error")
    mock.wait_for(f"reported-{failed}")
    mock.broken.clear()
    # Only the worker is allowed to reach the mock.
    retried = executions("retry", failed)
    assert (retried.returncode, json.loads(retried.stdout)) == (0, [{"json": {"call": 2}}])
    assert mock.calls["sound"] == 1


def test_a_resume_url_names_the_server_and_works_once_at_any(host, hosts, db):
    url = host.call("pausing").text
    assert url.startswith(f"{host.url}/webhook-waiting/")
    newest(db, "pausing", "waiting")
    urls = [url.replace(host.url, each.url) for each in hosts * 2]
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda url: request(url, {"answer": "yes"}), urls))
    assert sorted(answer.status for answer in answers) == [200, 409, 409, 409]
    assert [answer.json for answer in answers if answer.status == 200] == [{"got": "yes"}]


def test_a_wait_ends_when_its_time_comes(host, mock, db):
    host.call("sleeping", {"a": "woken"})
    query(
        db, "UPDATE executions SET wait_till = 0 WHERE id = %s", newest(db, "sleeping", "waiting")
    )
    newest(db, "sleeping", "success")
    assert mock.calls["woken"] == 1


def test_a_wait_is_ended_from_the_command_line(host, mock, db, executions):
    host.call("sleeping", {"a": "roused"})
    assert executions("resume", newest(db, "sleeping", "waiting")).returncode == 0
    assert mock.calls["roused"] == 1


def test_cancelling_stops_the_worker_and_answers_the_caller(host, mock, db, executions):
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(host.call, "slow", {"a": "held-cancelled", "b": "never"})
        mock.wait_for("held-cancelled")
        assert executions("cancel", newest(db, "slow", "running")).returncode == 0
        assert answer.result().status == 500
    mock.release("held-cancelled")
    assert host.call("echo").status == 200
    assert newest(db, "slow", "canceled")
    assert not mock.calls["never"]


def test_a_full_worker_leaves_the_rest_in_the_queue(host, mock, db):
    counts = (
        "SELECT status, count(*) FROM executions WHERE stopped_at IS NULL GROUP BY 1 ORDER BY 1"
    )
    with ThreadPoolExecutor(5) as pool:
        answers = [pool.submit(host.call, "slow", {"a": "held-many", "b": "b"}) for _ in range(5)]
        eventually(lambda: query(db, counts) == [("queued", 3), ("running", 2)])
        mock.wait_for("held-many", 2)
        untaken = query(db, "SELECT count(*) FROM procrastinate_jobs WHERE status = 'todo'")
        mock.release("held-many")
        assert untaken == [(3,)]
        assert [answer.result().status for answer in answers] == [200] * 5


def test_executions_that_call_our_own_webhooks_do_not_wait_for_each_other(host):
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda _: host.call("looping").status, range(6))) == [200] * 6
