"""Tokens, quotas and rights."""

import contextlib
import json
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import psutil
import pytest

from taskcell import InvalidInput, Limits, QuotaExceeded, Unauthorized, Verdict
from taskcell.v1.broker_pb2 import RunRequest
from tests.broker.wire import ENDLESS, Wire, status_of, task
from tests.services import TenantBroker, eventually, tenants_file

TENANTS = {
    "plain": "",
    "slow": "tasks_per_second = 5",
    "small": "concurrency = 1\nqueue_tasks = 2\nqueue_mib = 1",
    "impatient": "concurrency = 1\nqueue_seconds = 0.2",
    "nesting": "concurrency = 1",
    "tight": "python_packages = []\nlimits = {memory_mib = 32}",
    "npm": "npm_packages = ['greeter']\npython_packages = ['click']",
}


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    modules = tmp_path_factory.mktemp("npm") / "node_modules"
    sources = {"greeter": "module.exports = require('words')", "words": "module.exports = 'hello'"}
    for name, source in sources.items():
        (modules / name).mkdir(parents=True)
        (modules / name / "index.js").write_text(source)
        (modules / name / "package.json").write_text(json.dumps({"dependencies": {"words": "1"}}))
    with TenantBroker(TENANTS, "--node-modules", modules) as broker:
        yield broker


@pytest.mark.parametrize("token", ["stranger", "runner", "operator"])
def test_only_a_tenants_token_runs_tasks(broker, token):
    with pytest.raises(Unauthorized):
        broker.client(token).run("return []")
    with Wire(broker, token) as wire, pytest.raises(grpc.RpcError) as failure:
        wire.run(task("return 1"))
    assert failure.value.code().name == (
        "UNAUTHENTICATED" if token == "stranger" else "PERMISSION_DENIED"
    )


def test_a_wrong_token_is_named_even_while_a_large_task_is_being_sent(broker):
    client = broker.client("stranger")
    for _ in range(15):
        with pytest.raises(Unauthorized):
            client.run("return []", b" " * (4 << 20))


def test_a_tenant_sees_only_itself(broker):
    with Wire(broker, "plain") as tenant, Wire(broker, "operator") as operator:
        own, everything = tenant.status(), operator.status()
    assert ([t.name for t in own.tenants], len(own.runners)) == (["plain"], 0)
    assert ([t.name for t in everything.tenants], len(everything.runners)) == (list(TENANTS), 1)


@pytest.mark.parametrize(
    "method",
    [
        "/taskcell.v1.BrokerService/Run",
        "/taskcell.v1.RunnerService/Connect",
        "/grpc.health.v1.Health/Check",
        "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
        "/no.Such/Method",
    ],
)
def test_a_stranger_cannot_make_it_buffer_a_large_message(broker, method):
    def growth_after_sending(token, method):
        Path(f"/proc/{broker.process.pid}/clear_refs").write_text("5")
        before = psutil.Process(broker.process.pid).memory_info().rss
        with Wire(broker, token) as wire, contextlib.suppress(grpc.RpcError):
            wire.channel.unary_unary(method)(
                b"\0" * (100 << 20), metadata=wire.metadata, timeout=30
            )
        status = Path(f"/proc/{broker.process.pid}/status").read_text()
        return (int(status.partition("VmHWM:")[2].split()[0]) << 10) - before

    assert growth_after_sending("stranger", method) < 20 << 20
    assert growth_after_sending("plain", "/taskcell.v1.BrokerService/Run") > 90 << 20


def test_over_the_rate_comes_with_a_hint_that_the_client_honours(broker):
    began = time.monotonic()
    assert all(r.ok for r in broker.client("slow").map("return []", [[]] * 10))
    assert time.monotonic() - began >= 1
    with pytest.raises(QuotaExceeded, match="5 tasks a second") as refusal:
        list(broker.client("slow", retry_seconds=0).map("return []", [[]] * 10))
    assert 0 < refusal.value.retry_after_seconds <= 0.2


def test_the_queue_is_bounded_in_tasks_and_bytes(broker):
    with Wire(broker, "small") as wire:
        stream = wire.session()
        stream.start_endless(0)
        stream.submit(1, ENDLESS, items=b" " * 600_000)
        stream.submit(2, ENDLESS, items=b" " * 600_000)
        assert "full, at 1 MiB" in next(stream.events).refused.message
        stream.submit(2, ENDLESS)
        eventually(lambda: status_of(broker, "small").queued == 2)
        with pytest.raises(grpc.RpcError, match="full, at 2 tasks") as failure:
            wire.stub.Run(RunRequest(task=task("")), metadata=wire.metadata)
        assert failure.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
        assert dict(failure.value.trailing_metadata())["grpc-retry-pushback-ms"] == "500"
        assert broker.client("plain").run("return []").ok


def test_a_task_that_waits_too_long_for_its_own_quota_says_so(broker):
    with Wire(broker, "impatient") as wire:
        wire.session().start_endless(1)
        result = broker.client("impatient").run("return []")
    assert result.verdict == Verdict.NOT_STARTED
    assert "own quota of 1 tasks" in result.error.message
    assert result.timings.queued >= 0.19


def test_one_that_waits_for_a_runner_says_whether_there_is_none_or_all_are_busy():
    with TenantBroker({"a": "queue_seconds = 0.2", "b": ""}, "--no-runner") as broker:
        assert "no runner serves python" in broker.client("a").run("return []").error.message
        with broker.runner("--slots", 1), Wire(broker, "b") as wire:
            wire.session().start_endless(1)
            assert "all runners are busy" in broker.client("a").run("return []").error.message


def test_a_host_call_can_run_a_task_at_full_capacity_and_never_deadlocks(broker):
    def descend(depth):
        code = f"return host.descend({depth - 1}) if {depth} else 'bottom'"
        result = client.run(code, mode="value")
        return result.value if result.ok else result.error.message

    client = broker.client("nesting", functions={"descend": descend})
    assert descend(3) == "bottom"
    assert "a host call waits for this task" in descend(4)


def test_ceilings_are_the_defaults_and_can_only_be_tightened(broker):
    client = broker.client("tight")
    assert "32 MiB" in client.run("bytearray(40 << 20)").error.message
    with pytest.raises(InvalidInput, match="at most 32"):
        client.run("return []", limits=Limits(memory_mib=33))


@pytest.mark.parametrize(
    ("language", "code", "allowed", "denied"),
    [
        ("python", "import numpy\nreturn 'hello'", "plain", "tight"),
        ("python", "import click\nreturn click.unstyle('hello')", "npm", "plain"),
        ("javascript", "return require('greeter')", "npm", "plain"),
    ],
)
def test_packages_are_allowed_by_tenant(broker, language, code, allowed, denied):
    assert broker.client(allowed).run(code, language=language, mode="value").value == "hello"
    assert broker.client(denied).run(code, language=language).verdict == Verdict.SCRIPT_ERROR


def test_sighup_applies_a_good_file_and_refuses_a_bad_one():
    with TenantBroker({"stays": "", "goes": ""}) as broker, ThreadPoolExecutor() as threads:
        stays = broker.client("stays")
        assert stays.run("return []").ok
        running = threads.submit(broker.client("goes").run, ENDLESS)
        eventually(lambda: status_of(broker, "goes").running)

        assert "wieght" in broker.reload("[tenants.stays]\nwieght = 2")["reason"]
        assert stays.run("return []").ok
        assert not running.done()

        broker.reload(tenants_file({"stays": "limits.memory_mib = 16", "new": ""}))
        with pytest.raises(Unauthorized, match="revoked"):
            running.result()
        assert broker.client("new").run("return []").ok
        assert stays.run("bytearray(20 << 20)").verdict == Verdict.MEMORY_LIMIT


def test_quotas_that_sighup_raises_apply_at_once():
    tenants = {"a": "concurrency = 1", "b": "tasks_per_second = 0.001"}
    with TenantBroker(tenants) as broker, Wire(broker, "a") as wire:
        assert broker.client("b").run("return []").ok
        stream = wire.session()
        stream.start_endless(1)
        stream.submit(2, "return 2")
        eventually(lambda: status_of(broker, "a").queued)
        broker.reload(tenants_file({"a": "concurrency = 2", "b": "tasks_per_second = 1"}))
        assert next(stream.events).finished.result.output == b"2"
        assert broker.client("b").run("return []").ok
