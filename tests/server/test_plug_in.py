"""The example approval node, resumed through a browser's requests."""

import os
import tomllib
from pathlib import Path

from tests.server.hosts import LAST_NODE, Host, code, hook, request, save_all
from tests.services import eventually

EXAMPLE = Path(__file__).parents[2] / "examples/approval"
# Each call adds its body to a list, and is answered with the list.
INBOX = """const kept = $getWorkflowStaticData('global');
kept.messages = [...kept.messages ?? [], $json.body].filter(message => message.text);
return {messages: kept.messages}"""


def installed(folder):
    """The environment of a process that has the plug-in."""
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]
    ((name, target),) = project["entry-points"]["taskcell.nodes"].items()
    (info := folder / "approval-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: approval\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[taskcell.nodes]\n{name} = {target}\n")
    return {"PYTHONPATH": f"{folder}{os.pathsep}{EXAMPLE}", "PYTHONDONTWRITEBYTECODE": "1"}


def test_a_link_preview_cannot_approve(tmp_path):
    inbox_url = "={{ $('Trigger').first().json.webhookUrl.replace('ask', 'inbox') }}"
    ask = hook("ask", **LAST_NODE, responseData="noData")
    ask.add("<Ask>", "example.approval", url=inbox_url)
    told = {"sendBody": True, "specifyBody": "json", "jsonBody": "={{ {text: $json.approval} }}"}
    ask.add("Tell", "httpRequest", 4.2, method="POST", url=inbox_url, **told)
    flows = {"ask": ask, "inbox": code(hook("inbox", **LAST_NODE), INBOX)}
    folder = save_all(tmp_path / "flows", flows)
    with Host(folder, tmp_path, "--allow-host", "127.0.0.1", env=installed(tmp_path)) as host:
        host.call("ask")
        (links,) = host.call("inbox").json["messages"]

        page = request(links["reject"], method="GET")
        assert (page.status, page.headers["cache-control"]) == (200, "no-store")
        assert '<form method="post">' in page.text and "&lt;Ask&gt;" in page.text
        assert request(links["approve"].partition("?")[0]).status == 400

        assert "recorded" in request(links["approve"]).text
        assert request(links["reject"]).status == 409
        assert eventually(lambda: host.call("inbox").json["messages"][1:]) == [{"text": "approved"}]
