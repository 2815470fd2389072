"""Agents through `taskcell run`, `check` and `serve`."""

import json
import re
from pathlib import Path

from tests.ai.agents import KEY, AiFlow, credentials
from tests.ai.provider import results, transcript
from tests.server.hosts import LAST_NODE, Host, save_all

ROOT = Path(__file__).parents[2]


def test_the_example_runs_as_the_docs_say(provider, cli, tmp_path):
    keys, command = re.findall(r"```\w+\n(.*?)```", (ROOT / "docs/nodes/ai.md").read_text(), re.S)[
        :2
    ]
    keys = re.sub('https:[^"]*', provider.base_url, keys).replace("YOUR_KEY", KEY)
    (tmp_path / "keys.json").write_text(keys)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    codes = ["(2500 * 1.04 ** 12).toFixed(2)", "require('fs').readFileSync('keys.json')"]
    provider.scripts["gpt-5-mini"] = [[("Calculate", {"input": code}) for code in codes], results]
    options = ("--allow-host", provider.url, "--html", "run.html")
    done = cli(*command.split()[1:], *options, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    (item,) = json.loads(done.stdout)
    calculated, refused = map(json.loads, json.loads(item["json"]["output"]))
    assert calculated == [{"response": "4002.58"}]
    assert f"The tool 'Calculate' failed: {refused['error']}" in done.stderr
    assert provider.seen[0].headers["Authorization"] == f"Bearer {KEY}"
    assert KEY not in done.stdout + done.stderr + (tmp_path / "run.html").read_text()


def test_check_names_a_tool_that_cannot_run(provider, cli, tmp_path):
    flow = AiFlow(provider, []).agent().attach("Look up", "toolWikipedia", 1)
    done = cli("check", flow.save(tmp_path / "flow.json"))
    assert done.returncode == 1
    assert "its tool 'Look up'" in done.stdout


def served(provider, path):
    flow = AiFlow(provider, [transcript], name=path)
    flow.document["nodes"].clear()
    flow.add("Hook", "webhook", 2, after=[], httpMethod="POST", path=path, **LAST_NODE)
    flow.agent(promptType="define", text="={{ $json.body.text }}")
    session = {"sessionIdType": "customKey", "sessionKey": "={{ $json.body.session }}"}
    return flow.attach("Memory", "memoryBufferWindow", 1.3, **session)


def test_a_server_remembers_sessions_apart_and_saves_no_key(provider, tmp_path):
    folder = save_all(tmp_path / "flows", {name: served(provider, name) for name in ("a", "b")})
    (keys := tmp_path / "keys.json").write_text(json.dumps(credentials(provider)))
    options = ("--credentials", keys, "--allow-host", provider.url)
    with Host(folder, tmp_path / "home", *options) as host:

        def heard(path, session, text):
            said = json.loads(host.call(path, {"session": session, "text": text}).json["output"])
            return [line.removeprefix("user: ") for line in said if line.startswith("user")]

        assert heard("a", 1, "={{ 1 + 1 }}") == ["={{ 1 + 1 }}"]
        assert heard("a", 2, "x") == heard("b", 1, "x") == ["x"]
        assert heard("a", 1, "More") == ["={{ 1 + 1 }}", "More"]
        provider.fail(401, f"Wrong key: {KEY}")
        assert host.call("a", {"session": 1, "text": "x"}).status == 500
        log = host.log
    saved = b"".join(file.read_bytes() for file in host.home.rglob("*") if file.is_file())
    assert b"Wrong key: [hidden]" in saved and b"ai_languageModel" in saved
    assert KEY.encode() not in saved and KEY not in log
