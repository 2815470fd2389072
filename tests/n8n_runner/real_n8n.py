"""The real n8n as the engine, and taskcell as its only runner. test_real_n8n.py starts this."""

import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.ai.agents import AiFlow, credentials
from tests.ai.provider import Provider, results
from tests.n8n_runner.accidents import ACCIDENTS, SPIN
from tests.n8n_runner.double import EACH, TOKEN, start_runner
from tests.n8n_runner.installed import BROKER_PORT, URL, node, running_n8n, script
from tests.services import eventually, is_alive

TASK_SECONDS = 10


@pytest.fixture(scope="module")
def runner():
    env = {"N8N_RUNNERS_TASK_TIMEOUT": str(TASK_SECONDS)}
    with start_runner(BROKER_PORT, ready="waiting for n8n", **env) as runner:
        yield runner


@pytest.fixture(scope="module")
def n8n(runner, tmp_path_factory):
    with running_n8n(tmp_path_factory.mktemp("n8n"), runner) as n8n:
        yield n8n


def count(total):
    return script("Count", f"return Array.from({{length: {total}}}, (_, n) => ({{n}}))")


def nap(seconds):
    code = f"console.log('napping'); await new Promise(r => setTimeout(r, {seconds}e3));"
    return script("Nap", code + "return {ok: true}")


def naps(n8n):
    return n8n.log.read_text().count("napping")


@pytest.mark.parametrize("name", ACCIDENTS)
def test_an_accident_fails_only_its_own_task(n8n, name):
    language, code, cause = ACCIDENTS[name]
    accident = n8n.publish(script("Bad", code, language))
    neighbours, before = [n8n.publish(nap(3)) for _ in range(4)], naps(n8n)
    with ThreadPoolExecutor(4) as pool:
        running = [pool.submit(neighbour) for neighbour in neighbours]
        eventually(lambda: naps(n8n) == before + 4)
        assert cause in n8n.failure_of(accident)
        assert [neighbour.result() for neighbour in running] == [[{"ok": True}]] * 4


@pytest.mark.parametrize("language", ["javascript", "python"])
def test_a_forgotten_return_is_explained(n8n, language):
    assert "return items" in n8n.failure_of(n8n.publish(script("Forget", "x = 1", language)))


def test_nothing_leaks_from_one_workflow_to_another(n8n):
    leave = "globalThis.left = Buffer.left = Object.prototype.left = DateTime.left = 1; return {}"
    n8n.publish(script("Leave", leave))()
    find = "return {found: [globalThis.left, Buffer.left, ({}).left, DateTime.left]}"
    assert n8n.publish(script("Find", find))() == [{"found": [None] * 4}]


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("javascript", "return {i: $itemIndex, n: $('Count').item.json.n}"),
        ("python", "return {'i': _itemIndex, 'n': _('Count').item.json.n}"),
    ],
)
def test_lineage_holds_across_chunks_and_a_sort_by_code(n8n, language, code):
    run = n8n.publish(
        count(2500),
        node("Sort", "sort", type="code", code="return b.json.n - a.json.n"),
        script("Each", code, language, mode=EACH),
        script("After", "return {...$json, again: $('Count').item.json.n}", mode=EACH),
    )
    assert run() == [{"i": i, "n": 2499 - i, "again": 2499 - i} for i in range(2500)]


def pass_a_file_between_languages(n8n):
    write = """const f = await helpers.prepareBinaryData(Buffer.from('é'), 'a.txt');
        return {json: {}, binary: {f}}"""
    read = "content = helpers.getBinaryDataBuffer(0, 'f')\n"
    read += "return {'text': content.decode(), 'name': _binary.f.fileName, 'data': _binary.f.data}"
    return n8n.publish(script("Write", write), script("Read", read, "python"))


def test_files_that_n8n_keeps_on_disk(n8n):
    run = pass_a_file_between_languages(n8n)
    assert run() == [{"text": "é", "name": "a.txt", "data": "filesystem-v2"}]


def test_http_requests_go_through_n8n(n8n):
    code = f"""const health = await helpers.httpRequest({{url: '{URL}/healthz'}});
        try {{ await helpers.httpRequest({{url: '{URL}/webhook/none'}}) }}
        catch (error) {{ return {{health, status: error.status}} }}"""
    assert n8n.publish(script("Get", code))() == [{"health": {"status": "ok"}, "status": 404}]


def test_static_and_custom_data_last(n8n):
    run = n8n.publish(
        script(
            "Write",
            "d = _getWorkflowStaticData('global'); d['n'] = d.get('n', 0) + 1\n"
            "_execution.customData.set('k', 'v')\nreturn {}",
            "python",
        ),
        script(
            "Read",
            "return {...$getWorkflowStaticData('global'), ...$execution.customData.getAll()}",
        ),
    )
    assert run() == [{"n": 1, "k": "v"}]
    # n8n saves static data after it has answered.
    eventually(lambda: run()[0]["n"] > 1)


def test_env_is_there_without_the_token(n8n):
    [env] = n8n.publish(script("Env", "return {...$env}"))()
    assert env["N8N_RUNNERS_MODE"] == "external" and TOKEN not in str(env)


@pytest.mark.parametrize(
    "parameters",
    [
        {"jsCode": "return query.toUpperCase()"},
        {"language": "python", "pythonCode": "return _query.upper()"},
    ],
)
def test_the_ai_code_tool(n8n, parameters):
    ai = "@n8n/n8n-nodes-langchain"
    run = n8n.publish(
        node("Use", f"{ai}.toolExecutor", query='{"Tool": "quiet"}', toolName="Tool"),
        attached=[node("Tool", f"{ai}.toolCode", 1.3, description="Shouts", **parameters)],
        more_connections={"Tool": {"ai_tool": [[{"node": "Use", "type": "ai_tool", "index": 0}]]}},
    )
    assert "QUIET" in str(run())


@pytest.mark.parametrize("version", [2.2, 3.1])
def test_an_agents_tool_traces_the_agents_item(n8n, version):
    with Provider() as provider:
        ids = {entry["name"]: n8n.add_credential(entry) for entry in credentials(provider)}
        flow = AiFlow(provider, [[("T", {"input": "x"})], results]).agent(version)
        flow.code("T", "return $('Order').item.json.sku")
        for part in flow.document["nodes"]:
            for credential in part.get("credentials", {}).values():
                credential["id"] = ids[credential["name"]]
        run = n8n.publish(
            script("Order", "return {sku: 'A1'}"),
            script("Start", "return {chatInput: 'Hello'}"),
            attached=flow.document["nodes"][1:],
            more_connections=flow.document["connections"],
        )
        assert "A1" in run()[0]["output"]


def test_stopping_an_execution_kills_its_script(n8n, runner):
    run = n8n.publish(script("Spin", SPIN, "python"))
    with ThreadPoolExecutor(1) as pool:
        pool.submit(run)
        printed = eventually(lambda: re.search(r"spinning in (\d+)", n8n.log.read_text()))
        cell = psutil.Process(int(printed[1]))
        n8n.stop_execution(run)
        eventually(lambda: not is_alive(cell), TASK_SECONDS / 2)


def test_it_outlasts_a_silence_of_over_30_seconds(n8n, runner):
    run, before, connections = n8n.publish(nap(2)), naps(n8n), len(runner.events("connected"))
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(run)
        eventually(lambda: naps(n8n) > before)
        n8n.process.send_signal(signal.SIGSTOP)
        time.sleep(35)
        n8n.process.send_signal(signal.SIGCONT)
        assert running.result() == [{"ok": True}]
    assert run() == [{"ok": True}]
    assert len(runner.events("connected")) == connections


def test_a_task_finishes_while_n8n_shuts_down_and_files_in_memory_pass_after(n8n, runner):
    run, before, connections = n8n.publish(nap(2)), naps(n8n), len(runner.events("connected"))
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(run)
        eventually(lambda: naps(n8n) > before)
        n8n.stop(signal.SIGTERM)
        assert running.result() == [{"ok": True}]
    runner.wait_for("n8n is shutting down")
    n8n.start(N8N_DEFAULT_BINARY_DATA_MODE="default")
    runner.wait_for("connected", connections + 1)
    run = pass_a_file_between_languages(n8n)
    assert run() == [{"text": "é", "name": "a.txt", "data": "w6k="}]


def test_it_outlasts_a_crash_of_n8n(n8n, runner):
    run, connections = n8n.publish(count(1)), len(runner.events("connected"))
    n8n.stop(signal.SIGKILL)
    n8n.start()
    runner.wait_for("connected", connections + 1)
    assert run() == [{"n": 0}]
    assert TOKEN not in runner.log
