"""Reading workflow files, and refusing what cannot run."""

import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskcell_engine import json_files
from taskcell_engine.errors import WorkflowError
from taskcell_engine.findings import advice, survey
from taskcell_engine.loader import parse_workflow
from taskcell_engine.plan import draft_plan, make_plan
from taskcell_engine.schema import Choice, Group, Rows, Verbatim, apply
from tests.engine.flows import Flow, numbers, tagged

NO_OP = {"name": "A", "type": "n8n-nodes-base.noOp"}


def load(document):
    return parse_workflow(json.dumps(document).encode())


def test_what_real_exports_hold_is_put_up_with():
    workflow = load(
        {
            "id": 7,
            "settings": None,
            "unknown": 1,
            "nodes": [
                {"type": "n8n-nodes-base.stickyNote"},
                {"name": " Début ", "type": "n8n-nodes-base.start", "credentials": "mine"},
                {**NO_OP, "typeVersion": "1", "id": 3, "parameters": None, "notes": "x"},
            ],
            "connections": {
                " Début ": {"main": [[{"node": "A"}, {"node": "Gone", "index": 0}], None, []]},
                "Model": {"ai_languageModel": [[{"node": "A", "index": 0}]]},
            },
            "pinData": {"A": [{"n": 1}, {"json": {"n": 2}}], "Gone": [1]},
        }
    )
    assert (workflow.id, workflow.depth_first, list(workflow.nodes)) == (
        "7",
        False,
        [" Début ", "A"],
    )
    assert workflow.connections == [(" Début ", 0, "A", 0)]
    assert [item.json for item in workflow.pins["A"]] == numbers(2)
    assert "no node named 'Gone'" in survey(make_plan(workflow), lambda _: None).warnings[0]
    assert make_plan(workflow).start == " Début "


def test_a_byte_order_mark_and_a_list_of_one_workflow_are_normal():
    assert "A" in parse_workflow(b"\xef\xbb\xbf" + json.dumps([{"nodes": [NO_OP]}]).encode()).nodes


def test_a_name_matches_however_its_accents_are_saved():
    flow = Flow().add("De\u0301but", "noOp", after=[]).connect("Start", "D\u00e9but")
    assert flow.run(until="D\u00e9but").order == ["Start", "De\u0301but"]


def test_a_workflow_whose_start_lost_its_connections_is_an_obstacle():
    flow = Flow().add("A", "noOp", after="Old name")
    obstacles = survey(make_plan(flow.load()), lambda _: None).obstacles
    assert "Nothing is connected to 'Start'" in obstacles[0]
    assert "'Old name'" in obstacles[1]


def test_workflows_without_an_id_do_not_share_one():
    assert load({"nodes": [NO_OP]}).id != load({"nodes": []}).id


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b'{"nodes": [\n  {,]}', "line 2, column 4"),
        (b"", "line 1, column 1"),
        (b'{"name": "\xe9"}', "byte 10 is not UTF-8"),
        (b'[{"n": 1}]', "not one n8n workflow"),
        (b'{"nodes": 3}', "Expected `array`, got `int` at `nodes`"),
        (b'{"nodes": [{"name": "A"}]}', "nodes[0] ('A'): Object missing required field `type`"),
        (b'{"nodes": [], "connections": {"A": {"main": [{}]}}}', "connections of 'A'"),
        (b'{"nodes": [], "settings": {"timezone": "Mars/Base"}}', "'Mars/Base' is not a known"),
        (b'{"nodes": [], "x": NaN}', "line 1, column 20, 'NaN}'"),
        (b"[" * 300 + b"]" * 300, "nested more than 200"),
        (b"[" * 100_000, "nested more than 200"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_file_gets_a_message_that_names_the_place(data, message):
    with pytest.raises(WorkflowError) as raised:
        parse_workflow(data)
    assert message in str(raised.value)


def test_a_file_past_the_size_limit_is_refused(tmp_path):
    with (tmp_path / "big").open("wb") as file:
        file.truncate(json_files.MAX_FILE_BYTES + 1)
    with pytest.raises(WorkflowError, match="larger than 128 MiB"):
        json_files.read_limited(tmp_path / "big")


def places(value):
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(child, dict | list):
            yield from places(child)


@given(st.data(), st.sampled_from([None, True, -1, 1.5, "", "x", [], [1], [[]], {}, {"a": 1}]))
def test_no_wrong_value_anywhere_in_a_file_crashes_a_run(data, wrong):
    retry = {"retryOnFail": False, "maxTries": 2, "onError": "stopWorkflow"}
    flow = Flow([{"json": {}, "pairedItem": 0, "binary": {"f": {"data": "aGk="}}}], timezone="UTC")
    flow.add("Loop", "splitInBatches", 3, settings=retry, batchSize=1, options={"reset": False})
    flow.add("Call", "executeWorkflow", 1.2, after=("Loop", 1), workflowId={"value": "other"})
    parent, key = data.draw(st.sampled_from(list(places(flow.document))))
    parent[key] = wrong
    with contextlib.suppress(WorkflowError):
        plan = draft_plan(flow.load())
        survey(plan, lambda _: None), list(advice(plan))
        assert flow.run().status in ("success", "error")


def test_every_reachable_node_that_cannot_run_is_listed_with_the_ways_forward():
    flow = Flow().add("Sheets", "googleSheets").add("Off", "gmail", settings={"disabled": True})
    flow.add("Pinned", "slack").add("Loop", "splitInBatches", 3, options={"shuffle": True})
    flow.add("Future", "noOp", 9).add("Island", "telegram", after=[])
    flow.document["pinData"]["Pinned"] = [{}]
    with pytest.raises(WorkflowError) as raised:
        flow.run()
    heading, *nodes, ways = str(raised.value).split("\n")
    assert (heading, nodes) == (
        "taskcell cannot run 3 of the nodes:",
        [
            "  'Sheets' (n8n-nodes-base.googleSheets): this type of node is unknown",
            "  'Loop' (n8n-nodes-base.splitInBatches): 'options.shuffle' is not implemented",
            "  'Future' (n8n-nodes-base.noOp): version 9 is not implemented (only 1)",
        ],
    )
    assert "--pin NODE=FILE" in ways
    assert "plug-in" in ways


def test_a_schema_fills_in_defaults_and_names_what_it_lacks():
    schema = {
        "mode": Choice("a", "b"),
        "code": Verbatim(""),
        "absent": None,
        "options": Group(size=3, rows=Rows(kind=Choice("x"))),
    }
    written = {
        "mode": "c",
        "code": "={{ 1 }}",
        "options": {"rows": [{}, {"extra": 0}]},
        "empty": {},
    }
    applied = apply(schema, written)
    assert applied.values["options"] == {"size": 3, "rows": [{"kind": "x"}, {"kind": "x"}]}
    assert list(applied.evaluated) == ["mode", "options"]
    assert applied.refusals == [
        "'mode' set to 'c' is not implemented (only 'a', 'b')",
        "'options.rows[1].extra' is not implemented",
    ]


def test_a_run_starts_at_the_manual_trigger_or_else_the_first_enabled_trigger():
    flow = Flow().add("Hook", "webhook", 2, after=[]).add("Timer", "scheduleTrigger", after=[])
    nodes = flow.document["nodes"]
    nodes.reverse()
    for expected in ("Start", "Timer", "Hook"):
        assert make_plan(flow.load()).start == expected
        next(node for node in nodes if node["name"] == expected)["disabled"] = True
    with pytest.raises(WorkflowError, match="no trigger"):
        make_plan(flow.load())


def test_advice_covers_missing_nodes_retries_and_canvas_order():
    flow = Flow().add("Set", "set", 3.4, **tagged(a="={{ $('Old').item.json.a }}"))
    retry = {"retryOnFail": True, "maxTries": 10, "position": [0, -50]}
    flow.add("Code", "code", 2, after="Start", settings=retry, jsCode="return $('Gone').all()")
    assert list(advice(make_plan(flow.load()))) == [
        "The order after 'Start' depends on canvas position: 'Code', then 'Set'",
        "'Set' refers to 'Old', which is not in the workflow",
        "'Code' refers to 'Gone', which is not in the workflow",
        "'Code' asks for 10 tries, which is clamped to 5",
    ]


def test_a_binary_mode_that_changes_what_expressions_mean_is_refused():
    assert Flow(binaryMode="separate").run().status == "success"
    with pytest.raises(WorkflowError, match="binaryMode 'combined' is not implemented"):
        Flow(binaryMode="combined").load()
