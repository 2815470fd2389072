"""The examples, and the plug-in interface through them."""

import json
import re
import tomllib
from pathlib import Path

import pytest

from taskcell_engine.errors import WorkflowError
from taskcell_engine.registry import find_node_type
from tests.engine.flows import Flow, run_node

ROOT = Path(__file__).parents[2]
VAT = ROOT / "examples/price-with-vat"


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lay a plug-in out as an installer does, where only this test sees it."""

    def install(entry_points, module, source):
        info = tmp_path / "plug_in-1.dist-info"
        info.mkdir()
        (info / "METADATA").write_text("Name: plug-in\nVersion: 1\n")
        lines = [f"{name} = {value}" for name, value in entry_points.items()]
        (info / "entry_points.txt").write_text("\n".join(["[taskcell.nodes]", *lines]))
        (tmp_path / f"{module}.py").write_text(source)
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.setenv("PYTHONPATH", str(tmp_path))
        find_node_type.cache_clear()

    yield install
    find_node_type.cache_clear()


@pytest.fixture
def vat(install):
    project = tomllib.loads((VAT / "pyproject.toml").read_text())["project"]
    source = (VAT / "price_with_vat.py").read_text()
    install(project["entry-points"]["taskcell.nodes"], "price_with_vat", source)


def test_orders_are_expanded_priced_and_matched_with_their_customers(cli, broker_env):
    done = cli("run", ROOT / "examples/orders.json")
    lines = [item["json"] for item in json.loads(done.stdout)]
    assert [(line["sku"], line["total"], line["customer"]) for line in lines] == [
        ("tea", 13.5, "Ada Lovelace"),
        ("teapot", 28, "Ada Lovelace"),
        ("mug", 78.3, "Alan Turing"),
    ]
    assert "Price lines │ mug: 10% off" in done.stderr


def test_the_vat_plug_in_runs_its_workflow(cli, vat, broker_env):
    done = cli("run", VAT / "workflow.json")
    assert [item["json"]["priceWithVat"] for item in json.loads(done.stdout)] == [33.6, 4.73]


def test_a_plug_ins_error_names_the_item_or_takes_the_error_output(vat):
    items = [{"price": 10}, {"price": "free"}]
    assert run_node("example.priceWithVat", items).error.item_index == 1
    flow = Flow(items).add(
        "VAT", "example.priceWithVat", settings={"onError": "continueErrorOutput"}
    )
    ran = flow.run()
    assert ran.json() == [{"price": 10, "priceWithVat": 12}]
    assert ran.json(output=1)[0]["price"] == "free"


@pytest.mark.parametrize(
    ("module", "change", "message"),
    [
        ("greet", ("", ""), None),
        ("greet_flat", ("[run.each(greet)]", "run.each(greet)"), "a list of Item for each output"),
        ("greet_buggy", ("**item.json", "**item.json['x']"), "KeyError: 'x'"),
    ],
)
def test_the_manuals_node_works_and_mistakes_in_it_fail_only_the_run(
    install, module, change, message
):
    manual = (ROOT / "docs/writing-a-node.md").read_text()
    source = re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1]
    install({"example.greet": f"{module}:NODE"}, module, source.replace(*change))
    ran = run_node("example.greet", [{}])
    if message:
        assert message in ran.error.message
    else:
        assert ran.json() == [{"text": "Hello"}]


def test_a_plug_in_that_cannot_be_imported_is_named(install):
    install({"example.broken": "broken:NODE"}, "broken", "import not_installed")
    with pytest.raises(WorkflowError, match="broken:NODE cannot be loaded"):
        run_node("example.broken", [{}])
