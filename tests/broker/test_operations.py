"""Listening, TLS, health, metrics, logs and status."""

import json
import resource
import shutil
import subprocess
import urllib.request

import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from prometheus_client.parser import text_string_to_metric_families

from taskcell import BrokerUnavailable, Client, InvalidInput, Tls
from taskcell.home import local_token_file
from tests.broker.wire import Wire
from tests.services import (
    TASKCELL,
    BrokerProcess,
    TenantBroker,
    eventually,
    require_program,
    tenants_file,
)


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    """Self-signed, so each is its own authority."""
    folder = tmp_path_factory.mktemp("tls")
    for name in ("server", "client", "other"):
        options = "-x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
        command = (
            f"req {options} -addext subjectAltName=IP:127.0.0.1 -keyout {name}.key -out {name}"
        )
        openssl = require_program("openssl")
        subprocess.run([openssl, *command.split()], cwd=folder, check=True, capture_output=True)
    return folder


def test_the_local_token_is_for_its_own_user_only(shared_broker):
    path = local_token_file(int(shared_broker.address.rpartition(":")[2]))
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert path.read_text() not in shared_broker.log


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--listen 0.0.0.0:0", "needs a tenants file"),
        ("--listen 0.0.0.0:0 --config t.toml", "in clear text"),
        ("--listen [::]:0 --config t.toml", "in clear text"),
        ("--tls-cert t.toml", "needs both"),
        ("--listen 127.0.0.1:0 --no-runner --tls-cert t.toml --tls-key t.toml", "no certificate"),
    ],
)
def test_it_refuses_to_listen_unsafely(cli, tmp_path, arguments, words):
    (tmp_path / "t.toml").write_text(tenants_file({"a": ""}))
    done = cli("broker", *arguments.split(), cwd=tmp_path)
    assert done.returncode == 2
    assert words in done.stderr


def test_a_second_broker_does_not_share_the_port(cli, client, shared_broker):
    done = cli("broker", "--no-runner", "--listen", shared_broker.address)
    assert done.returncode == 4
    assert "port is in use" in done.stderr
    assert cli("status", "--broker", shared_broker.address).returncode == 0


def test_tls_with_client_certificates(certificates):
    def tls(ca, name=None):
        own = {"cert": certificates / name, "key": certificates / f"{name}.key"} if name else {}
        return Tls(ca=certificates / ca, **own)

    options = ["--tls-cert", certificates / "server", "--tls-key", certificates / "server.key"]
    with TenantBroker({"a": ""}, *options, "--tls-client-ca", certificates / "client") as broker:
        assert broker.client("a", tls=tls("server", "client")).run("return []").ok
        for wrong in (None, tls("server"), tls("server", "other"), tls("other", "client")):
            with pytest.raises(BrokerUnavailable):
                broker.client("a", tls=wrong).run("return []")


def test_a_runner_outlasts_the_replacing_of_its_tls_files(certificates, tmp_path, monkeypatch):
    monkeypatch.setenv("TASKCELL_TLS_CA", shutil.copy(certificates / "server", tmp_path))
    options = ["--tls-cert", certificates / "server", "--tls-key", certificates / "server.key"]
    with TenantBroker({"a": ""}, "--no-runner", *options) as broker, broker.runner() as runner:
        (tmp_path / "server").unlink()
        broker.process.kill()
        assert "cannot read" in runner.wait_for("not connected", 2)["reason"]


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"ca": "absent"}, "cannot read .*absent"),
        ({"ca": "server.key"}, "server.key holds no certificate"),
        ({"cert": "client"}, "must be given together"),
        ({"cert": "client.key", "key": "client"}, "client.key holds no certificate"),
        ({"cert": "client", "key": "other.key"}, "other.key is not the key of .*client"),
    ],
)
def test_a_bad_tls_file_is_named(certificates, shared_broker, files, words):
    tls = Tls(**{role: certificates / name for role, name in files.items()})
    with Client(shared_broker.address, tls=tls) as client, pytest.raises(InvalidInput, match=words):
        client.run("return []")


def test_a_broker_without_a_runner_can_hold_many_connections_too():
    command = ["sh", "-c", 'ulimit -Sn 256; exec "$@"', "sh", *TASKCELL]
    with BrokerProcess("--no-runner", command=command) as broker:
        soft, hard = resource.prlimit(broker.process.pid, resource.RLIMIT_NOFILE)
    assert soft == hard


def test_health_needs_no_token_and_follows_a_drain():
    def check():
        health, request = health_pb2_grpc.HealthStub(wire.channel), health_pb2.HealthCheckRequest()
        return {health.Check(request, metadata=m).status for m in (None, wire.metadata)}

    with TenantBroker({"a": ""}) as broker, Wire(broker, "a") as wire:
        assert check() == {health_pb2.HealthCheckResponse.SERVING}
        wire.session().start_endless(1)
        broker.process.terminate()
        eventually(lambda: wire.status().draining)
        assert check() == {health_pb2.HealthCheckResponse.NOT_SERVING}


def test_metrics_status_and_logs_count_tasks_and_hold_no_secret(cli, monkeypatch):
    options = ("--metrics", "127.0.0.1:0", "--log-level", "debug")
    with TenantBroker({"acme": "", "zeta": ""}, *options) as broker:
        client, code = broker.client("acme"), "print('hush')\nraise ValueError(_items)  # hush"
        assert client.run("return []").ok
        assert not client.run(code, [{"s": "hush"}], isolation_key="hush").ok
        url = f"http://127.0.0.1:{broker.greeting['metrics_port']}/metrics"
        text = (
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url).read().decode()
        )
        monkeypatch.setenv("TASKCELL_TOKEN", "operator")
        table = cli("status", "--broker", broker.address).stdout
        status = json.loads(cli("status", "--broker", broker.address, "--json").stdout)
        records, log = broker.events("task ended"), broker.log

    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert samples["taskcell_tasks_total", "python", "acme", "script_error"] == 1
    assert samples["taskcell_queued_tasks", "zeta"] == 0
    assert samples["taskcell_cpu_seconds_total", "acme"] > 0
    for name in ("wait_seconds", "run_seconds", "peak_memory_bytes"):
        assert samples[f"taskcell_{name}_count", "acme"] == 2
    assert ["acme", "0", "0", "0", "2", "1"] in [line.split()[:6] for line in table.splitlines()]
    assert (status["tenants"][0]["failed"], len(status["runners"])) == ("1", 1)
    assert [(r["tenant"], r["verdict"]) for r in records] == [
        ("acme", "ok"),
        ("acme", "script_error"),
    ]
    assert "hush" not in log + text
