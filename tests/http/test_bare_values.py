"""Items whose `json` is a list or a single value, as responses and old scripts leave them."""

import json
from functools import partial

import pytest

from taskcell_engine.http import Network
from tests.engine.flows import Flow
from tests.nodes.flow_support import ERROR_OUTPUT

pytestmark = pytest.mark.usefixtures("broker_env")

VALUES = [7, "ab", [1, 2]]


def _then(url, kind, version=1, /, **parameters):
    flow = Flow().add("Bare", "httpRequest", 4.2, url=url)
    return flow.add("Node", kind, version, **parameters).run(extras=[Network(["127.0.0.1"])])


@pytest.fixture
def then(server):
    """Runs a node on the values of a response."""
    return partial(_then, server.reply(json.dumps(VALUES)))


def setting(value):
    return {"assignments": [{"name": "v", "value": value, "type": "string"}]}


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("=id {{ $json }}", ["id 7", "id ab", "id 1,2"]),
        ("={{ $json.length }}", [None, "2", "2"]),
        ("={{ [$json.length].join() }}", ["", "2", "2"]),
        ("={{ JSON.stringify($('Bare').item.json) }}", ["7", '"ab"', "[1,2]"]),
    ],
)
def test_expressions_read_them(then, value, expected):
    assert [item["v"] for item in then("set", 3.4, assignments=setting(value)).json()] == expected


def test_they_pass_through_and_can_be_gathered(then):
    assert then("limit", maxItems=9).json() == VALUES
    assert then("aggregate", aggregate="aggregateAllItemData").json() == [{"data": VALUES}]
    code = "return { all: $input.all().map(({ json }) => json) }"
    assert then("code", 2, jsCode=code).json() == [{"all": VALUES}]


def test_they_move_to_a_field_when_others_are_added(then):
    ran = then("set", 3.4, assignments=setting("x"), includeOtherFields=True)
    assert ran.json() == [{"data": value, "v": "x"} for value in VALUES]


def test_a_node_that_reads_fields_says_what_it_needs(then):
    assert "needs an object" in then("removeDuplicates", 2).error.message
    failed = then("removeDuplicates", 2, settings=ERROR_OUTPUT).json(output=1)
    assert [item["data"] for item in failed] == VALUES
