"""The folder, capacity, shutdown and restarts."""

import json
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.engine.flows import tagged
from tests.server.hosts import (
    BY_NODE,
    CALL_OURSELVES,
    LAST_NODE,
    Host,
    code,
    hook,
    request,
    respond,
    save_all,
    setting,
    triggered,
)
from tests.services import BrokerProcess, eventually


def saying(path, text, **parameters):
    return hook(path, options={"responseData": text}, **parameters)


def with_id(flow, workflow_id):
    flow.document["id"] = workflow_id
    return flow


REFUSED = {
    "b-same-path": (saying("good", "b"), "POST /webhook/good is already taken in a-good.json"),
    "b-same-id": (with_id(hook("other"), "a-good"), "The id 'a-good' is already taken"),
    "jwt": (hook("jwt", authentication="jwtAuth"), "'jwtAuth' is not implemented"),
    "streaming": (hook("streaming", responseMode="streaming"), "'streaming' is not implemented"),
    "option": (hook("option", options={"novelty": True}), "'options.novelty' is not implemented"),
    "form": (hook("form").add("Wait", "wait", resume="form"), "'form' is not implemented"),
    "no-credential": (hook("no-credential", authentication="basicAuth"), "httpBasicAuth"),
    "allow-list": (hook("allow-list", options={"ipWhitelist": "10.0.0.x"}), "10.0.0.x"),
    "unknown-node": (hook("unknown-node").add("Sheet", "googleSheets"), "googleSheets"),
    "no-responder": (hook("no-responder", **BY_NODE), "leads to none"),
    "unheard": (respond(hook("unheard")), "'Respond' would never be heard"),
    "malformed": (hook("malformed", options={"responseHeaders": 1}), "must be an object"),
    "schedule": (triggered("interval", interval=0), "'interval' must be"),
}
FLOWS = {"a-good": saying("good", "a"), **{name: flow for name, (flow, _) in REFUSED.items()}}
ARGUMENTS = ("--allow-host", "127.0.0.1")

COUNT = "const s = $getWorkflowStaticData('global'); return [{json: {n: s.n = (s.n ?? 0) + %d}}]"


@pytest.mark.parametrize("name", REFUSED)
def test_a_bad_workflow_is_reported_and_the_rest_run(host, name):
    assert REFUSED[name][1] in host.refusal(f"{name}.json")
    assert (host.call(name).status, host.call("good").text) == (404, "a")


def test_files_are_followed(host):
    file = host.folder / "0-new.json"
    code(hook("new", **LAST_NODE), COUNT % 1).save(file)
    assert eventually(lambda: host.call("new").json.get("n")) == 1

    file.write_text('{"nodes": [')
    assert "not valid JSON" in eventually(lambda: host.refusal(file.name))
    assert host.call("new").json == {"n": 2}

    # It has no id, and still keeps its static data.
    code(hook("edited", **LAST_NODE), COUNT % 10).save(file)
    assert eventually(lambda: host.call("edited").json.get("n")) == 12
    assert host.call("new").status == 404

    # Its name sorts first, but the path is in use.
    saying("good", "newcomer").save(file)
    eventually(lambda: "already taken" in host.refusal(file.name))
    assert (host.call("good").text, host.call("edited").status) == ("a", 404)

    saying("last", "here").save(file)
    eventually(lambda: host.call("last").status == 200)
    file.unlink()
    eventually(lambda: host.call("last").status == 404)


def test_a_stray_copy_of_a_sub_workflow_breaks_no_caller(host):
    for name in ("sub", "0 copy of sub"):
        callee = triggered("executeWorkflowTrigger", 1.1, inputSource="passthrough")
        with_id(setting(callee, "Set", by=name), "sub").save(host.folder / f"{name}.json")
        eventually(lambda n=name: f"/{n}.json" in host.log)
    caller = hook("caller", **LAST_NODE).add("Call", "executeWorkflow", 1.2, workflowId="sub")
    caller.save(host.folder / "caller.json")
    assert eventually(lambda: host.call("caller").json.get("by")) == "sub"


def test_a_server_prunes_by_the_rule_that_it_is_given(tmp_path, cli):
    def statuses():
        listed = cli("executions", "list", "--json", "--db", f"sqlite:///{tmp_path}/executions.db")
        return sorted(row["status"] for row in json.loads(listed.stdout))

    waits = hook("waits", **LAST_NODE).add("Wait", "wait")
    flows = save_all(tmp_path / "flows", {"waits": waits, "quick": hook("quick", **LAST_NODE)})
    with Host(flows, tmp_path) as host:
        assert [host.call(path).status for path in ("quick", "quick", "waits")] == [200] * 3
    with Host(flows, tmp_path, "--keep-count", 1):
        eventually(lambda: statuses() == ["success", "waiting"])


def test_it_listens_on_loopback_and_says_if_the_port_is_taken(host, cli):
    assert host.url.startswith("http://127.0.0.1:")
    ran = cli("serve", host.folder, "--port", host.url.rpartition(":")[2])
    assert (ran.returncode, "Address already in use" in ran.stderr) == (4, True)


def test_a_script_that_calls_its_own_server_never_deadlocks(tmp_path):
    flows = save_all(tmp_path / "flows", {"self": code(hook("self", **LAST_NODE), CALL_OURSELVES)})
    with (
        BrokerProcess("--slots", 1, env={"TASKCELL_HOME": str(tmp_path)}) as broker,
        Host(flows, tmp_path, "--broker", broker.address, *ARGUMENTS) as host,
    ):
        assert host.call("self", {"n": 1}).json == {"statuses": [200]}
        # Far more than there are cells: the innermost is failed rather than left to wait.
        *outer, innermost = host.call("self", {"n": 50}).json["statuses"]
        assert (set(outer), innermost) == ({200}, 500)


class Gate:
    """A server that answers each request when it is told to."""

    def __init__(self):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.settimeout(30)
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"

    def arrived(self):
        self._caller, _ = self._listener.accept()
        return self._caller.recv(65536)

    def open(self):
        with self._caller:
            self._caller.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}")


def test_capacity_draining_and_restarting(tmp_path):
    gate = Gate()
    slow = hook("slow", **LAST_NODE).add("Gate", "httpRequest", 4.2, url=gate.url)
    quick_url = "={{ $('Trigger').item.json.webhookUrl.replace('slow', 'quick') }}"
    slow.add("Own", "httpRequest", 4.2, method="POST", url=quick_url)
    waits = setting(hook("waits", **LAST_NODE), "Url", url="={{ $execution.resumeUrl }}")
    waits.add("Wait", "wait", 1.1, resume="webhook")
    flows = save_all(tmp_path / "flows", {"slow": slow, "quick": hook("quick"), "waits": waits})

    with Host(flows, tmp_path, *ARGUMENTS) as host, ThreadPoolExecutor() as pool:
        resume_path = host.call("waits").json["url"].removeprefix(host.url)
        answer = pool.submit(host.call, "slow")
        gate.arrived()
        host.process.send_signal(signal.SIGTERM)
        eventually(lambda: host.get("/healthz/readiness").status == 503)
        assert (host.call("quick").status, host.get("/healthz").status) == (503, 200)
        gate.open()
        assert answer.result().json == {"message": "Workflow was started"}
        assert host.process.wait(30) == 0

    with (
        Host(flows, tmp_path, *ARGUMENTS, "--concurrency", 1) as host,
        ThreadPoolExecutor() as pool,
    ):
        answer = pool.submit(host.call, "slow")
        gate.arrived()
        refused = request(host.url + resume_path, method="GET")
        assert (refused.status, refused.headers["retry-after"]) == (503, "1")
        gate.open()
        # Its request to its own server is refused at once.
        assert answer.result().status == 500
        eventually(lambda: request(host.url + resume_path, method="GET").status == 200)


def test_what_outlasts_the_drain_goes_on_in_the_next_server(tmp_path):
    gate = Gate()
    slow = hook("slow", **LAST_NODE).add("Gate", "httpRequest", 4.2, url=gate.url)
    flows = save_all(tmp_path / "flows", {"slow": slow})
    with (
        Host(flows, tmp_path, *ARGUMENTS, "--drain-seconds", 0) as host,
        ThreadPoolExecutor() as pool,
    ):
        answer = pool.submit(host.call, "slow")
        gate.arrived()
        host.process.send_signal(signal.SIGTERM)
        assert (answer.result().status, host.process.wait(30)) == (202, 0)
    with Host(flows, tmp_path, *ARGUMENTS) as host:
        gate.arrived()
        gate.open()
        eventually(lambda: 'executions_total{status="success"} 1.0' in host.get("/metrics").text)


def test_a_schedule_fires(host):
    gate, file = Gate(), host.folder / "ticking.json"
    triggered("interval").add("Gate", "httpRequest", 4.2, url=gate.url).save(file)
    assert gate.arrived().startswith(b"GET / ")
    file.unlink()


def test_a_pipe_or_a_hidden_file_in_the_folder_does_no_harm(host):
    (host.folder / ".hidden.json").write_text("junk")
    os.mkfifo(host.folder / "pipe.json")
    assert eventually(lambda: host.refusal("pipe.json")) == "is not a regular file"
    assert host.refusal(".hidden.json") is None


def test_failed_executions_do_not_stay_in_memory(tmp_path):
    failing = hook("fail", **LAST_NODE).add("Set", "set", 3.4, **tagged(n="no number"))
    with Host(save_all(tmp_path / "flows", {"fail": failing}), tmp_path / "home") as host:
        server, size, calls = psutil.Process(host.process.pid), 10 << 20, 30
        assert host.call("fail", {}).status == 500
        before = server.memory_info().rss
        for _ in range(calls):
            assert host.call("fail", {"text": "x" * size}).status == 500
        eventually(lambda: server.memory_info().rss - before < size * calls / 2)
