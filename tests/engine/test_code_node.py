"""The Code node, and the host functions that its scripts call."""

import asyncio

import pytest

from taskcell_engine.items import Link, Source
from taskcell_engine.plan import make_plan
from taskcell_engine.services import Services
from taskcell_engine.surroundings import Scene, Surroundings
from tests.engine.flows import Flow, JumpingClock, Recorder, numbers, tagged

pytestmark = pytest.mark.usefixtures("broker_env")

EACH = "runOnceForEachItem"
CONTINUE = {"onError": "continueRegularOutput"}


def script(flow, code, name="Code", **options):
    return flow.add(name, "code", 2, jsCode=code, **options)


def run_js(code, items=None, **options):
    return script(Flow(items), code, **options).run()


def look_back(flow, node):
    return flow.add("Back", "set", 3.4, **tagged(was=f"={{{{ $('{node}').item.json.n }}}}"))


@pytest.mark.parametrize(
    "parameters",
    [
        {"jsCode": "return items.map((item) => ({ n: item.json.n * 2 }))"},
        {"jsCode": "=return { n: $json.n * 2 }", "mode": EACH, "language": "javascript"},
        {"pythonCode": "return [{'n': i.json.n * 2} for i in _input.all()]", "language": "python"},
        {
            "pythonCode": "return {'n': _item['json']['n'] * 2}",
            "language": "pythonNative",
            "mode": EACH,
        },
    ],
)
def test_both_languages_in_both_modes(parameters):
    items = Flow(numbers(2)).add("Code", "code", 2, **parameters).run().items()
    assert [(item.json, item.links) for item in items] == [
        ({"n": 2}, (Link(0),)),
        ({"n": 4}, (Link(1),)),
    ]


def test_an_error_has_its_line_its_item_and_the_logs_before_it():
    ran = run_js("console.log($json.n)\nif ($json.n > 1) throw Error('big')", numbers(3), mode=EACH)
    assert (ran.error.message, ran.error.item_index) == ("big [line 2]", 1)
    assert ran.record().logs == ["1", "2"]


def test_a_script_that_throws_and_continues_gives_one_error_item():
    ran = run_js("throw Error('no')", numbers(2), settings=CONTINUE)
    assert (ran.status, ran.json()) == ("success", [{"error": "no [line 1]"}])


def test_failed_items_take_the_error_output_with_their_input():
    code = "if ($json.n === 2) throw Error('two'); return $json"
    ran = run_js(code, numbers(2), mode=EACH, settings={"onError": "continueErrorOutput"})
    assert (ran.json(), ran.json(output=1)) == ([{"n": 1}], [{"n": 2, "error": "two [line 1]"}])


def test_a_retry_stops_at_the_first_success():
    code = """const data = $getWorkflowStaticData('node'); data.tries = (data.tries ?? 0) + 1;
              return [data.tries < 2 ? { error: 'not yet' } : { tries: data.tries }]"""
    flow = script(Flow(), code, settings={"retryOnFail": True, "maxTries": 5})
    assert flow.run(clock=JumpingClock()).json() == [{"tries": 2}]


@pytest.mark.parametrize("language", ["javaScript", "python"])
@pytest.mark.parametrize(("settings", "tries"), [({}, {}), (CONTINUE, {"tries": 1})])
def test_static_data_outlives_an_error_only_if_the_node_continues(language, settings, tries):
    code = "$getWorkflowStaticData('global').tries = 1; throw Error('no')"
    python = "_getWorkflowStaticData('global')['tries'] = 1\nraise ValueError('no')"
    ran = run_js(code, settings=settings, language=language, pythonCode=python)
    assert ran.execution.static_data["global"] == tries


def test_a_syntax_error_fails_each_item_of_a_node_that_continues():
    ran = run_js("return [;", numbers(2), mode=EACH, settings=CONTINUE)
    assert [(list(item.json), item.paired) for item in ran.items()] == [
        (["error"], 0),
        (["error"], 1),
    ]


def test_an_error_beside_json_replaces_it_and_a_bad_link_is_only_a_warning():
    ran = run_js("return [{ json: { a: 1 }, error: { message: 'no' }, pairedItem: { item: 'x' } }]")
    assert (ran.json(), ran.items()[0].links) == ([{"error": "no"}], ())
    assert "pairedItem" in ran.warnings()[0]


def test_with_an_error_output_new_items_are_not_linked_by_position():
    ran = run_js("return [{}, {}]", numbers(2), settings={"onError": "continueErrorOutput"})
    assert [item.paired for item in ran.items()] == [None, None]


def test_items_taken_from_an_earlier_node_link_to_it():
    flow = script(Flow(numbers(3)).add("Mid", "noOp"), "return items.reverse()", "Down")
    ran = look_back(script(flow, "return $('Mid').all()"), "Start").run()
    assert ran.items("Code")[2].links == (Link(2, source=Source("Mid")),)
    assert [json["was"] for json in ran.json()] == [1, 2, 3]


def test_such_items_keep_the_nodes_in_between_if_their_order_is_unchanged():
    flow = script(Flow(numbers(2)).add("Mid", "noOp"), "return $('Start').all()")
    assert [json["was"] for json in look_back(flow, "Mid").run().json()] == [1, 2]


def test_a_script_sees_its_surroundings():
    code = """return [{ matching: $('Start').itemMatching(0).json.n, before: $prevNode.name,
      ran: $('Later').isExecuted, version: $nodeVersion, name: $env.NAME, zone: $now.zoneName }]"""
    flow = script(Flow(numbers(2), timezone="Asia/Tokyo"), "return items.reverse()", "Down")
    ran = script(flow, code).add("Later", "noOp").run(env={"NAME": "x"})
    assert ran.json() == [
        {
            "matching": 2,
            "before": "Down",
            "ran": False,
            "version": 2,
            "name": "x",
            "zone": "Asia/Tokyo",
        }
    ]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("return [{ home: $env.HOME }]", "$env is closed"),
        ("return $('Nobody').all()", "no node named 'Nobody'"),
        ("return $('Code').all()", "'Code' has not run yet"),
        ("return $('Start').all(0, 3)", "'Start' has no run 3"),
        ("return $('Start').all(2)", "'Start' has no output 2"),
        ("await helpers.getBinaryDataBuffer(0, 'data')", "no file named 'data'"),
        ("await helpers.getBinaryDataBuffer(-1, 'data')", "no input item -1"),
        ("await helpers.getBinaryDataBuffer(0, { id: 'guess' })", "is not here"),
        ("await helpers.prepareBinaryData(7)", "Argument 1 of helpers.prepareBinaryData"),
        ("await helpers.binaryToString(Buffer.from('a-'), 'punycode')", "is not implemented"),
    ],
)
def test_a_refused_call_says_why(code, message):
    assert message in run_js(code).error.message


def test_bytes_become_text_by_the_name_of_their_encoding():
    code = """const text = (hex, name) => helpers.binaryToString(Buffer.from(hex, 'hex'), name);
              return { texts: [await text('efbbbf61'), await text('fffe6100', 'UTF-16LE'),
                               await text('80', 'win1252'), await text('ff', 'base64')] }"""
    assert run_js(code).json() == [{"texts": ["a", "a", "€", "/w=="]}]


def test_files_are_stored_by_reference_and_read_back():
    make = """const data = await helpers.prepareBinaryData(Buffer.from('a,b'), 'out/rows.csv');
              return [{ json: {}, binary: { data, own: { data: 'aGk' } } }]"""
    read = """const text = async (name) => String(await helpers.getBinaryDataBuffer(0, name));
              return [{ stored: await text('data'), own: await text('own') }]"""
    ran = script(script(Flow(), make, "Make"), read).run()
    file = ran.items("Make")[0].binary["data"]
    assert (file.data, file.mime_type, file.file_name) == (None, "text/csv", "rows.csv")
    assert ran.json() == [{"stored": "a,b", "own": "hi"}]


@pytest.mark.parametrize(
    "call",
    [
        "helpers.prepareBinaryData(Buffer.from('a'))",
        "$getWorkflowStaticData('global')",
        "host['workflow.setStaticData']('global', {})",
    ],
)
def test_an_expression_cannot_reach_the_functions_that_a_script_can(call):
    async def calls_from(method):
        async with Services() as services:
            plan = make_plan(Flow().load())
            scene = Scene(plan.workflow, plan.new_execution(), services)
            view = Surroundings(scene, plan.nodes["Start"].node, [], None, 0, print)
            return await getattr(view, method)(f"return {call}", [], variables=None)

    assert asyncio.run(calls_from("run_script")).error is None
    assert "no function named" in asyncio.run(calls_from("run_javascript")).error.message


def test_custom_data_is_bounded():
    code = "for (let i = 0; i < 12; i++) $execution.customData.set(`k${i}`, 'x'.repeat(600));"
    code += "return []"
    stored = run_js(code).result.custom_data
    assert [len(value) for value in stored.values()] == [512] * 10


def test_logs_reach_the_hooks_while_the_node_runs():
    class Listener(Recorder):
        def node_logged(self, scene, step, line):
            self.events.append(line)

    listener = Listener()
    script(Flow(), "console.log('hello'); return []").run(hooks=[listener])
    assert listener.events[-4:] == ["> Code", "hello", "< Code", "success"]


@pytest.mark.parametrize("mode", ["runOnceForAllItems", EACH])
def test_an_error_keeps_its_first_line_and_shows_the_others(mode):
    code = "throw new Error('Invalid order:\\n- no sku')"
    ran = run_js(code, mode=mode, settings=CONTINUE)
    assert ran.json() == [{"error": "Invalid order: [line 1]"}]
    assert "- no sku" in ran.warnings()[0]
    assert run_js(code, mode=mode).error.message == "Invalid order: [line 1]"


def test_a_script_for_each_item_cannot_ask_for_the_whole_input():
    message = run_js("\nreturn $input.first()", mode=EACH).error.message
    assert "Run Once for All Items" in message
    assert message.endswith("[line 2]")
    assert run_js("// not $input.all()\nreturn $input.item", mode=EACH).status == "success"


def test_a_node_without_code_fails_instead_of_dropping_its_items():
    assert run_js("", mode=EACH).error.message == "The node has no code"


def test_parameters_are_seen_with_their_defaults():
    assert run_js("return { mode: $parameter.mode }").json() == [{"mode": "runOnceForAllItems"}]


def test_the_older_forms_follow_their_item_and_the_previous_node_is_the_default():
    code = "return { second: $item(1).$input.item.json.n, previous: $().first().json.n }"
    assert run_js(code, numbers(2)).json() == [{"second": 2, "previous": 1}]


@pytest.mark.parametrize("tail", ["", ".valueOf()"], ids=["direct", "cell"])
def test_only_the_older_form_needs_a_connection(tail):
    def read(path):
        flow = Flow(numbers(1)).add("Side", "noOp")
        return flow.add("Set", "set", 3.4, after="Start", **tagged(v=f"={{{{ {path}{tail} }}}}"))

    assert read("$('Side').first().json.n").run().json() == [{"n": 1, "v": 1}]
    assert "No connection leads from 'Side'" in read("$node.Side.json.n").run().error.message


def test_an_expression_sees_items_with_their_own_links():
    flow = script(Flow(numbers(2)), "return items.reverse()", "Mid").add("One", "limit")
    links = "={{ [...$('Mid').all(), $('Mid').item].map(item => item.pairedItem) }}"
    rows = [{"name": "links", "value": links, "type": "array"}]
    ran = flow.add("Set", "set", 3.4, assignments={"assignments": rows}).run()
    assert ran.json() == [{"links": [{"item": 1}, {"item": 0}, {"item": 1}]}]


def test_a_json_error_has_its_line_and_column_on_any_node_js():
    code = "try { JSON.parse('{\\n  a') } catch (error) { return { why: error.message } }"
    assert run_js(code).json()[0]["why"].endswith("at position 4 (line 2 column 3)")


def test_reordering_items_leaves_the_input_as_it_was():
    code = (
        "items.reverse().pop(); return { first: $input.first().json.n, all: $input.all().length }"
    )
    assert run_js(code, numbers(3)).json() == [{"first": 1, "all": 3}]


@pytest.mark.parametrize("language", ["javaScript", "python"])
def test_item_matching_follows_an_input_that_was_reordered(language):
    codes = {
        "jsCode": "$input.all().reverse(); return $('Start').itemMatching(0).json",
        "pythonCode": "items.reverse(); return _('Start').itemMatching(0).json",
    }
    ran = Flow(numbers(2)).add("Code", "code", 2, language=language, **codes).run()
    assert ran.json() == [{"n": 2}]
