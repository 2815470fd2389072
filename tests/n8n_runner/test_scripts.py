"""What scripts see of n8n, and what n8n gets back."""

import contextlib
import itertools

import psutil
import pytest

from tests.n8n_runner.double import EACH, TOKEN, items

NUMBERS = {"Start": items({"n": 1}, {"n": 2}, {"n": 3})}
REVERSED = {
    "Trigger": items({}),
    "Names": [{"json": {"name": name}, "pairedItem": 0} for name in "abc"],
    "Sort": [{"json": {}, "pairedItem": [{"item": index, "input": None}]} for index in (2, 1, 0)],
}
CONTINUE = {"continueOnFail": True}


def nodes_asked_for(task):
    return sorted(node for request in task.requests for node in request["dataOfNodes"])


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("javascript", "return $input.all().map(i => ({n: i.json.n * 2}))"),
        ("python", "return [{'n': i['json']['n'] * 2} for i in _items]"),
    ],
)
def test_all_items_are_left_for_n8n_to_check_and_pair(n8n, language, code):
    assert n8n.run(code, language, chain=NUMBERS).result == [{"n": 2}, {"n": 4}, {"n": 6}]


def test_null_is_no_items_but_a_forgotten_return_is_for_n8n_to_refuse(n8n):
    assert n8n.run("return null").result == []
    assert n8n.run("items").done == {}
    assert n8n.run("return None", "python").done == {}


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("javascript", "return $json.n == 2 ? null : $json"),
        ("python", "return None if _json.n == 2 else _json"),
    ],
)
def test_each_item_is_paired_or_dropped(n8n, language, code):
    assert n8n.run(code, language, mode=EACH, chain=NUMBERS).result == [
        {"json": {"n": 1}, "pairedItem": {"item": 0}},
        {"json": {"n": 3}, "pairedItem": {"item": 2}},
    ]


def test_a_chunk_keeps_its_indexes_and_a_full_one_leaves_its_history_to_the_next(n8n):
    code = """return {binary: {f: {id: 'x'}}, json: {seen: [$itemIndex, item.pairedItem.item,
        $('Start').item.json.n, $node.Start.json.n, $evaluateExpression('{{ $itemIndex }}')]}}"""
    chain = {
        "Start": items(*({"n": n} for n in range(1003))),
        "Sort": [{"json": {}, "pairedItem": 1002 - n} for n in range(1003)],
    }

    def nodes_fetched_by(start, count, execution_id):
        settings, indexes = {"chunk": {"startIndex": start, "count": count}}, range(start, 1003)
        task = n8n.run(code, mode=EACH, chain=chain, settings=settings, execution_id=execution_id)
        assert task.result == [
            {
                "json": {"seen": [i, i, 1002 - i, i, i]},
                "pairedItem": {"item": i},
                "binary": {"f": {"id": "x"}},
            }
            for i in indexes[:count]
        ]
        return nodes_asked_for(task)

    assert nodes_fetched_by(0, 1000, "one") == ["Sort", "Start"]
    assert nodes_fetched_by(1000, 2, "another") == ["Sort", "Start"]
    assert nodes_fetched_by(1000, 2, "one") == []
    assert nodes_fetched_by(1002, 1, "one") == ["Sort", "Start"]


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("javascript", "return {seen: [$json, $('Start').item.json]}"),
        ("python", "return {'seen': [_json, _('Start').item.json]}"),
    ],
)
def test_an_items_json_need_not_be_an_object(n8n, language, code):
    values = [7, "a", [1], None]
    task = n8n.run(code, language, mode=EACH, chain={"Start": items(*values)})
    assert task.json == [{"seen": [value, value]} for value in values]


def test_another_nodes_item_keeps_its_error(n8n):
    failed = [{"json": {}, "pairedItem": {"item": 0}, "error": {"httpCode": "404"}}, {"json": {}}]
    assert n8n.run("return $('Get').all()", chain={"Get": failed}).result == failed


def test_a_workflow_may_be_as_untidy_as_n8n_allows(n8n):
    nodes = [
        {"name": name, "type": "x", "onError": "go on", "position": []}
        for name in ("Start", "Code")
    ]
    task = n8n.run("return $('Start').all()", workflow={"id": 5, "nodes": nodes}, chain=NUMBERS)
    assert task.result == NUMBERS["Start"]


def test_an_error_names_its_line_and_its_item_in_the_whole_input(n8n):
    code = "\nif ($json.n == 3) throw new RangeError('too big'); return $json"
    chunk = {"chunk": {"startIndex": 1, "count": 2}}
    assert n8n.run(code, mode=EACH, chain=NUMBERS, settings=chunk).error == {
        "message": "too big [line 2, for item 2]",
        "description": "RangeError",
        "lineNumber": 2,
        "itemIndex": 2,
    }
    assert n8n.run(code, mode=EACH, chain=NUMBERS, settings=chunk | CONTINUE).result == [
        {"json": {"n": 2}, "pairedItem": {"item": 1}},
        {"json": {"error": "too big [line 2]"}, "pairedItem": {"item": 2}},
    ]


def test_continuing_on_failure_loses_no_item(n8n):
    task = n8n.run("raise ValueError('no')", "python", settings=CONTINUE)
    assert task.result == [{"json": {"error": "no [line 1]"}}]
    task = n8n.run("return {", mode=EACH, chain=NUMBERS, settings=CONTINUE)
    assert [item["pairedItem"]["item"] for item in task.result] == [0, 1, 2]
    assert "a number" in n8n.run("return 5", mode=EACH, settings=CONTINUE).error["message"]


@pytest.mark.parametrize(
    ("language", "code", "wants_input", "nodes"),
    [
        ("javascript", "return {a: `${1}`}", False, []),
        ("javascript", "return items", True, []),
        ("javascript", "return this['$in' + 'put'].all()", True, []),
        ("javascript", "return [$('Na' + 'mes').first(), $('Names').last()]", False, ["Names"]),
        ("javascript", "return $('Names').itemMatching(0)", True, ["Names", "Sort"]),
        ("python", "return _('Names').all()", False, ["Names"]),
    ],
)
def test_n8n_is_asked_only_for_what_the_script_uses(n8n, language, code, wants_input, nodes):
    task = n8n.run(code, language, chain=REVERSED)
    assert task.result
    assert any(request["input"]["include"] for request in task.requests) == wants_input
    assert nodes_asked_for(task) == nodes
    assert not any(request["env"] for request in task.requests)


def test_plain_python_needs_no_request(n8n):
    task = n8n.run("return _items", "python")
    assert (task.json, task.requests) == ([{}], [])


def test_python_has_the_whole_api(n8n):
    code = """
import dataclasses
@dataclasses.dataclass
class Row:
    name: str
    before: str
return Row(_('Names').item.json.name, _prevNode.name)
"""
    task = n8n.run(code, "python", mode=EACH, chain=REVERSED)
    assert task.json == [{"name": name, "before": "Sort"} for name in "cba"]


def test_a_broken_lineage_or_a_wrong_name_is_explained(n8n):
    chain = {**REVERSED, "Sort": [{"json": {}, "pairedItem": {"item": "first"}}]}
    assert "'Sort' did not say" in n8n.run("return $('Names').item", chain=chain).error["message"]
    assert "no node named 'Nope'" in n8n.run("return $('Nope').all()").error["message"]


def test_the_context_comes_from_n8n(n8n):
    code = "return {w: $workflow, url: $execution.resumeUrl, v: $vars, z: $now.zoneName, m: $mode,"
    code += "e: $evaluation}"
    assert n8n.run(code, execution_id="7").json == [
        {
            "w": {"active": True, "id": "w1", "name": "Orders"},
            "url": "http://n8n.test/webhook-waiting/7?signature=abc",
            "v": {"region": "eu"},
            "z": "Asia/Tokyo",
            "m": "webhook",
            "e": {"runId": "9"},
        }
    ]
    workflow = {"settings": {"timezone": "Europe/Oslo"}}
    task = n8n.run("return {'z': str(_now.tzinfo)}", "python", workflow=workflow)
    assert task.json == [{"z": "Europe/Oslo"}]


def test_static_and_custom_data_are_sent_whole_and_only_when_changed(n8n):
    stored = {"workflow": {"staticData": {"global": {"n": 1}, "node:Poll": {"at": 5}}}}
    stored["custom_data"] = {"old": "x"}
    read = "return [$getWorkflowStaticData('global'), $execution.customData.getAll()]"
    assert n8n.run(read, **stored).done == {"result": [{"n": 1}, {"old": "x"}]}
    write = "$getWorkflowStaticData('global').n++; $execution.customData.set('new', 2); return []"
    assert n8n.run(write, **stored).done == {
        "result": [],
        "staticData": {"global": {"n": 2}, "node:Poll": {"at": 5}},
        "customData": {"old": "x", "new": "2"},
    }


def test_custom_data_that_cannot_be_kept_fails_only_a_manual_run(n8n):
    for entry in ("'a b': 1", "missing: undefined"):
        code = f"$execution.customData.setAll({{{entry}, kept: 1n}}); return []"
        assert n8n.run(code).done["customData"] == {"kept": "1"}
        assert "custom data" in n8n.run(code, execution_mode="manual").error["message"]


def test_env_follows_n8n_but_never_shows_the_token(n8n):
    code = "return {...$env}"
    assert "N8N_BLOCK_ENV_ACCESS_IN_NODE" in n8n.run(code).error["message"]
    env = {"REGION": "eu", "N8N_RUNNERS_AUTH_TOKEN": TOKEN, "COPY": f"x {TOKEN}"}
    assert n8n.run(code, env=env).json == [{"REGION": "eu"}]


@pytest.mark.parametrize(
    ("language", "code"),
    [
        (
            "javascript",
            "const b = await this.helpers.getBinaryDataBuffer(0, 'data');"
            "return await helpers.prepareBinaryData(b.reverse(), 'a.txt')",
        ),
        (
            "python",
            "b = helpers.getBinaryDataBuffer(0, 'data')\n"
            "return helpers.prepareBinaryData(b[::-1], 'a.txt')",
        ),
    ],
)
def test_helpers_run_in_n8n_with_bytes_as_buffers(n8n, language, code):
    helpers = {
        "helpers.getBinaryDataBuffer": ("success", {"type": "Buffer", "data": [1, 2, 255]}),
        "helpers.prepareBinaryData": ("success", {"id": "stored"}),
    }
    task = n8n.run(code, language, helpers=helpers)
    assert task.json == [{"id": "stored"}]
    assert task.calls == [
        ("helpers.getBinaryDataBuffer", [0, "data"]),
        ("helpers.prepareBinaryData", [{"type": "Buffer", "data": [255, 2, 1]}, "a.txt"]),
    ]


@pytest.mark.parametrize(
    ("sent", "message"),
    [("refused", "refused"), ({"message": "404"}, "404"), ({}, "did not say why")],
)
def test_a_helper_that_fails_throws(n8n, sent, message):
    code = "try { await helpers.httpRequest({}) } catch (e) { return {message: e.message} }"
    task = n8n.run(code, helpers={"helpers.httpRequest": ("error", sent)})
    assert message in task.json[0]["message"]


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("javascript", "return helpers.request('x').catch(e => ({status: e.status}))"),
        ("python", "try: helpers.request('x')\nexcept Exception as e: return {'status': e.status}"),
    ],
)
def test_a_failed_request_keeps_its_status(n8n, language, code):
    helpers = {"helpers.request": ("error", {"name": "AxiosError", "message": "no", "status": 429})}
    assert n8n.run(code, language, helpers=helpers).json == [{"status": 429}]


def test_a_script_reaches_no_other_function_of_n8n(n8n):
    task = n8n.run("return await host['helpers.httpRequestWithAuthentication']()")
    assert (task.error["description"], task.calls) == ("UnknownFunction", [])


def test_logs_come_before_the_ending_even_of_a_failure(n8n):
    task = n8n.run("print('a', 1)\nprint('b')\n1/0", "python")
    assert (task.error["description"], task.logs) == ("ZeroDivisionError", ["a 1", "b"])


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("javascript", "for (let i = 0; i < 99; i++) console.log('€'.repeat(1e5)); return []"),
        ("python", "for i in range(99): print('abc' * 10**5)\nreturn []"),
    ],
)
def test_printing_too_much_cuts_the_log_short_and_fails_nothing(n8n, language, code):
    task = n8n.run(code, language)
    assert task.result == []
    assert len("".join(task.logs[:-1])) == 300_000 and "left out" in task.logs[-1]


def test_run_code_gives_the_raw_value_and_leaves_items_as_they_are(n8n):
    given = [{"json": {"n": n}, "pairedItem": 7} for n in (2, 1)]
    settings = {"additionalProperties": {"items": given}} | CONTINUE
    code = "return items.sort((a, b) => { return a.json.n - b.json.n })"
    assert n8n.run(code, mode="runCode", settings=settings).result == given[::-1]
    assert n8n.run("throw 'no'", mode="runCode", settings=settings).error


def test_the_ai_code_tool_returns_any_value(n8n):
    settings = {"additionalProperties": {"query": "hi"}}
    assert n8n.run("return query + '!'", settings=settings).result == "hi!"
    settings = {"query": {"a": 2}, "items": []}
    assert n8n.run("return _query['a'] * 2", "python", settings=settings).result == 4


@pytest.mark.parametrize("is_run_by_the_engine", [False, True])
def test_a_tool_traces_the_item_of_its_agent(n8n, is_run_by_the_engine):
    names = [*REVERSED, "Agent"]
    ways = {a: {"main": [[{"node": b}]]} for a, b in itertools.pairwise(names)}
    ways |= {a: {"ai_tool": [[{"node": b}]]} for a, b in [("Code", "Aide"), ("Aide", "Agent")]}
    nodes = [{"name": name, "type": "x"} for name in (*names, "Aide", "Code")]
    call = {"json": {}, "pairedItem": {"item": 0, "sourceOverwrite": {"previousNode": "Sort"}}}
    by_the_engine = {
        "inputData": {"main": [[call]]},
        "connectionInputSource": {"main": [{"previousNode": "Agent"}]},
    }
    task = n8n.run(
        "return $('Names').item.json.name",
        chain=REVERSED,
        workflow={"nodes": nodes, "connections": ways},
        settings={"additionalProperties": {"query": ""}},
        overrides=by_the_engine if is_run_by_the_engine else {},
    )
    assert task.result == "c"


def test_only_allowed_packages_load(n8n, runner):
    assert n8n.run("return {t: require('shout')('a')}").json == [{"t": "A"}]
    assert "cannot load 'other'" in n8n.run("require('other')").error["message"]
    code = "import idna\nreturn {'t': idna.decode('xn--bcher-kva')}"
    assert n8n.run(code, "python").json == [{"t": "bücher"}]
    assert "not allowed" in n8n.run("import click", "python").error["message"]
    assert runner.events("allowed packages")[0]["packages"] == ["absent"]
    assert [event["modules"] for event in runner.events("scripts cannot")] == [["fs"], ["socket"]]


def test_two_workflows_never_share_a_cell(n8n, runner):
    def bytes_read():
        counts = {}
        for process in runner.descendants():
            with contextlib.suppress(psutil.Error):
                if process.name().lower().startswith(("node", "mainthread")):
                    counts[process.pid] = process.io_counters().read_chars
        return counts

    def cell_of(workflow_id):
        """The Node process that reads a script far longer than anything else it does."""
        before = bytes_read()
        assert n8n.run("return []" + " " * 900_000, workflow={"id": workflow_id}).done
        read = {pid: count - before[pid] for pid, count in bytes_read().items() if pid in before}
        return next((pid for pid, count in read.items() if 900_000 < count < 910_000), None)

    cells = {workflow_id: set() for workflow_id in ("a", "b", None)}
    for workflow_id in ("a", "b") * 4 + (None,):
        cells[workflow_id].add(cell_of(workflow_id))
    a, b, unsaved = (pids - {None} for pids in cells.values())
    assert a and b and not a & b and not unsaved & (a | b)


def test_half_an_emoji_and_huge_numbers_in_the_input_do_no_harm(n8n):
    chain = {"Start": items({"cut": "a\ud83d", "big": 2**70})}
    assert n8n.run("return _items", "python", chain=chain).json == [
        {"cut": "a\ufffd", "big": 2**70}
    ]
