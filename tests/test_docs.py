"""The docs' examples run, their links lead somewhere, and their lists match the code."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from taskcell.home import local_token_file
from taskcell_broker.config import Config, Tenant, digest
from taskcell_runner import syscalls
from taskcell_runner.runtimes.node import NodeRuntime
from tests.services import require_program

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def blocks(language, starting=""):
    fence = re.compile(rf"^```{language}\n({re.escape(starting)}.*?)^```", re.MULTILINE | re.DOTALL)
    return [
        pytest.param(block, id=f"{page.name}:{number}")
        for page in PAGES
        for number, block in enumerate(fence.findall(page.read_text()))
    ]


@pytest.mark.parametrize("program", blocks("python", "from taskcell import"))
def test_python_examples(program, broker_env):
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("session", blocks("console"))
def test_shell_sessions_print_what_they_show(session, shared_broker, broker_env, tmp_path):
    if "grpcurl" in session:
        require_program("grpcurl")
    lines = session.replace("\\\n", "").splitlines()
    script = "\n".join(line.removeprefix("$ ") for line in lines if line.startswith("$ "))
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    folders = [Path(sys.executable).parent, os.environ["PATH"], NodeRuntime.find().binary.parent]
    port = int(shared_broker.address.rpartition(":")[2])
    env = {
        **os.environ,
        "PATH": os.pathsep.join(map(str, folders)),
        "TASKCELL_TOKEN": local_token_file(port).read_text(),
    }
    printed = subprocess.check_output(["sh", "-ec", script], cwd=tmp_path, env=env, text=True)
    assert printed.splitlines() == [line for line in lines if not line.startswith("$ ")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_threat_model_lists_exactly_the_allowed_system_calls():
    section = (ROOT / "docs/threat-model.md").read_text().partition("## Allowed system calls")[2]
    listed = {
        name for row in re.findall(r"^\| (`.*?) \|", section, re.MULTILINE) for name in row.split()
    }
    assert listed == {f"`{name}`" for name, _ in syscalls.allowed()}


def test_the_tenants_file_is_valid_and_every_setting_is_explained():
    page, names = (ROOT / "docs/broker.md").read_text(), iter("abc")
    example = re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1]
    assert (
        Config.parse(re.sub("sha256:…", lambda _: digest(next(names)), example))
        .tenants["acme"]
        .weight
        == 3
    )
    assert all(f"| `{name}` |" in page for name in Tenant.__struct_fields__ if name != "tokens")
