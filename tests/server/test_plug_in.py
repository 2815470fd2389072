"""The example approval node and its workflow, resumed through a browser's requests."""

import json
import os
import tomllib
from pathlib import Path

import pytest

from tests.http.mock import Mock
from tests.server.hosts import Host, request
from tests.services import eventually

EXAMPLE = Path(__file__).parents[2] / "examples/approval"


def installed(folder):
    """The environment of a process that has the plug-in."""
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]
    ((name, target),) = project["entry-points"]["taskcell.nodes"].items()
    (info := folder / "approval-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: approval\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[taskcell.nodes]\n{name} = {target}\n")
    return {"PYTHONPATH": f"{folder}{os.pathsep}{EXAMPLE}", "PYTHONDONTWRITEBYTECODE": "1"}


@pytest.fixture(scope="module")
def chat():
    with Mock() as mock:
        yield mock


@pytest.fixture(scope="module")
def host(chat, tmp_path_factory):
    home = tmp_path_factory.mktemp("approval")
    example = (EXAMPLE / "refund.json").read_text().replace("Ask finance", "<Ask>")
    (home / "refund.json").write_text(example)
    options = ("--allow-host", "127.0.0.1", "--env", f"CHAT_URL={chat.url}/echo")
    with Host(home, home, *options, env=installed(home)) as host:
        yield host


@pytest.mark.parametrize(("decision", "last_node"), [("approve", "Pay"), ("reject", "Decline")])
def test_the_links_work_for_people_and_not_for_previews(host, chat, cli, decision, last_node):
    def newest():
        listed = cli("executions", "list", "--json", "--db", f"sqlite:///{host.home}/executions.db")
        row = json.loads(listed.stdout)[0]
        return row["status"], row["lastNodeExecuted"]

    chat.seen.clear()
    assert host.call("refund", {"amount": 40}).status == 200
    message = json.loads(eventually(lambda: chat.seen)[0].body)
    assert message["text"].startswith("Refund 40 EUR?")

    link = message[decision]
    assert request(link, method="HEAD").status == 200
    page = request(link, method="GET")
    assert (page.status, page.headers["cache-control"]) == (200, "no-store")
    assert '<form method="post">' in page.text and "&lt;Ask&gt;" in page.text
    assert request(link[:-1]).status == 400

    assert "recorded" in request(link).text
    assert [request(message[each]).status for each in ("approve", "reject")] == [409, 409]
    eventually(lambda: newest() == ("success", last_node))
