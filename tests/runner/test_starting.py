"""No limit runs while a task waits for its cell, so every way of not starting must end the wait."""

import sys
from dataclasses import replace

import pytest

from taskcell_runner import fork_server
from taskcell_runner.errors import CannotStartCell
from taskcell_runner.runtimes.node import NodeRuntime
from taskcell_runner.runtimes.python import PythonRuntime
from taskcell_runner.runtimes.recipe import Flavour
from taskcell_runner.shelf import Shelf

pytestmark = pytest.mark.anyio


async def refusal(make_recipe):
    shelf = Shelf(make_recipe)
    try:
        with pytest.raises(CannotStartCell) as raised:
            await shelf.take("owner", 0, 0)
    finally:
        await shelf.close()
    return str(raised.value)


async def test_a_package_whose_import_never_returns(tmp_path, monkeypatch):
    (tmp_path / "sleepy.py").write_text("import time\ntime.sleep(600)")
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    monkeypatch.setattr(fork_server, "_LOAD_SECONDS", 0.2)
    message = await refusal(lambda: PythonRuntime().recipe(Flavour(("sleepy",))))
    assert message == "the fork server for sleepy did not start within 0.2 s"


async def test_a_fork_server_that_raises_keeps_its_exit_status(tmp_path):
    recipe = replace(PythonRuntime().recipe(Flavour()), readable=[tmp_path / "gone"])
    assert await refusal(lambda: recipe) == "the fork server ended (exit status 1)"


async def test_a_manifest_that_makes_no_sense(tmp_path):
    (tmp_path / "odd").mkdir()
    (tmp_path / "odd" / "package.json").write_text("[]")
    node = NodeRuntime.find(tmp_path)
    assert "did not start" in await refusal(lambda: node.recipe(Flavour(("odd",), 64)))
