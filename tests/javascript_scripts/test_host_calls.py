import asyncio
import base64
import random

import pytest

from taskcell import HostError, Limits

ROWS = [{"n": 1}, {"n": 2}]
EARLIER = [{"json": {"id": name}} for name in "abc"]
CONTEXT = {
    "workflow": {"id": "w", "name": "Orders", "active": True},
    "execution": {"id": "7", "mode": "test"},
    "node": {"name": "Code", "id": "c", "version": 2},
    "prevNode": {"name": "Before", "outputIndex": 0, "runIndex": 0},
    "runIndex": 3,
    "vars": {"region": "eu"},
}


@pytest.fixture
def calls():
    return []


@pytest.fixture
def in_workflow(run, calls):
    """Run a script whose caller serves the workflow functions, and notes each call."""
    answers = {
        "items": EARLIER,
        "ancestors": {"items": EARLIER, "matches": [2, {"type": "Lost", "message": "no trail"}]},
        "node": {"executed": True, "runIndex": 1, "params": {"limit": 5}, "context": {"done": 1}},
        "staticData": {"count": 1},
        "setStaticData": None,
        "customData": {"old": "1"},
        "setCustomData": None,
        "env": {"HOME": "/"},
    }

    def serve(name):
        def function(*arguments):
            calls.append((name, *arguments))
            return answers[name]

        return function

    functions = {f"workflow.{name}": serve(name) for name in answers}
    return lambda code, mode="value": run(code, ROWS, mode, context=CONTEXT, functions=functions)


@pytest.mark.parametrize(
    ("expression", "expected", "call"),
    [
        ("$('A').all()", EARLIER, ("items", "A", None, None)),
        ("$('A').first(1).json.id", "a", ("items", "A", 1, None)),
        ("$('A').last(0, 2).json.id", "c", ("items", "A", 0, 2)),
        ("$items('A', undefined, -1).length", 3, ("items", "A", 0, None)),
        ("$node['A'].json.id", "a", ("items", "A", -1, None)),
        ("$item(1).$node['A'].json.id", "b", ("items", "A", -1, None)),
        ("$('A').item.json.id", "c", ("ancestors", "A")),
        ("$('A').itemMatching(0).json.id", "c", ("ancestors", "A")),
        ("$getPairedItem('A', {previousNode: 'Before'}, 0).json.id", "c", ("ancestors", "A")),
        ("[$('A').isExecuted, $node.A.runIndex]", [True, 1], ("node", "A")),
        ("[$input.params, $input.context]", [{"limit": 5}, {"done": 1}], ("node", "Before")),
        ("$parameter", {"limit": 5}, ("node", "Code")),
        ("[$env.HOME, {...$env}]", ["/", {"HOME": "/"}], ("env",)),
    ],
)
def test_the_workflow_api_asks_once(in_workflow, calls, expression, expected, call):
    assert in_workflow(f"{expression}; return {expression}").value == expected
    assert calls == [call]


def test_the_context_needs_no_call(in_workflow, calls):
    code = "return [$workflow.name, $execution.id, $nodeVersion, $runIndex, $vars, $items().length]"
    assert in_workflow(code).value == ["Orders", "7", 2, 3, {"region": "eu"}, 2]
    assert calls == []


def test_broken_lineage_fails_only_the_item_that_asks(in_workflow):
    error = in_workflow("return $('A').item", "each_item").error
    assert (error.type, error.message, error.line, error.item_index) == ("Lost", "no trail", 1, 1)


@pytest.mark.parametrize(
    ("change", "saved"),
    [
        ("data.count++", [("setStaticData", "node", {"count": 3})]),
        ("data.count", []),
        ("data.count++; null.x", [("setStaticData", "node", {"count": 2})]),
    ],
)
def test_static_data_is_saved_if_the_script_changed_it(in_workflow, calls, change, saved):
    in_workflow(f"const data = $getWorkflowStaticData('node'); {change}", "each_item")
    assert calls == [("staticData", "node"), *saved]


def test_a_failure_to_save_does_not_hide_the_scripts_error(run):
    code = "$execution.customData.set('a', 1);"
    assert not run(code).ok
    assert run(f"{code} throw new Error('mine')").error.message == "mine"


def test_custom_data(in_workflow, calls):
    code = """
        const data = $execution.customData;
        data.set('a', 1);
        data.setAll({b: 'two'});
        return [data.get('old'), data.getAll()];
    """
    assert in_workflow(code).value == ["1", {"old": "1", "a": "1", "b": "two"}]
    assert calls == [("customData",), ("setCustomData", {"a": "1", "b": "two"})]


def test_a_refusal_is_thrown_at_the_line_of_the_call(run):
    def refuse():
        raise HostError("Busy", "try later")

    error = run("1;\nawait host.refuse()", functions={"refuse": refuse}).error
    assert (error.type, error.message, error.line) == ("Busy", "try later", 2)


def test_calls_overlap_up_to_the_limit_and_then_queue(run):
    full = asyncio.Event()
    arrived = []

    async def double(n):
        arrived.append(n)
        if len(arrived) == 64:
            full.set()
        await full.wait()
        return n * 2

    code = """
        const doubled = Array.from({length: 200}, (_, n) => host.double(n));
        return [$('A').all(), await Promise.all(doubled)];
    """
    functions = {"double": double, "workflow.items": lambda *_: []}
    assert run(code, functions=functions).value == [[], list(range(0, 400, 2))]


def test_a_timer_fires_while_a_call_is_open(run):
    code = "return Promise.race([host.hang(), new Promise(r => setTimeout(r, 5, 'timer'))])"

    async def hang():
        await asyncio.Event().wait()

    assert run(code, functions={"hang": hang}).value == "timer"


def test_a_busy_interval_does_not_starve_a_reply(run):
    code = """
        setInterval(() => { for (const end = Date.now() + 3; Date.now() < end; ); });
        return host.answer();
    """
    assert run(code, functions={"answer": lambda: 42}).value == 42


def test_calls_that_are_not_awaited_are_still_made(run):
    noted = []
    code = "items.forEach(async ({json}) => { await host.note(json.n); await host.note(-json.n) })"
    assert run(code, [{"n": n} for n in range(1, 100)], functions={"note": noted.append}).ok
    assert sorted(noted) == [*range(-99, 0), *range(1, 100)]


def test_the_refusal_of_a_call_that_is_not_awaited_fails_the_task(run):
    assert run("host.missing(); return 1").error.line == 1


def test_bytes_travel_to_and_from_helpers(run):
    def reverse(options):
        body = base64.b64decode(options["parts"][0]["$base64"])
        return {"body": {"$base64": base64.b64encode(body[::-1]).decode()}, "qs": options["qs"]}

    code = """
        const options = {parts: [Buffer.from('abc')], qs: new URLSearchParams({a: 'b c'})};
        const {body, qs} = await this.helpers.httpRequest(options);
        return [Buffer.isBuffer(body), body.toString(), qs];
    """
    assert run(code, functions={"helpers.httpRequest": reverse}).value == [True, "cba", "a=b+c"]


@pytest.mark.parametrize("spell", [base64.b64encode, base64.encodebytes, base64.urlsafe_b64encode])
def test_bytes_of_any_size_arrive_whole_among_text(run, spell):
    piece = 3 << 15
    sizes = [0, 1, piece - 1, piece, piece + 1, 2 * piece, 5 * piece + 2]
    files = [random.Random(size).randbytes(size) for size in sizes]
    sent = []
    functions = {
        "helpers.request": lambda: [{"$base64": spell(file).decode()} for file in files],
        "helpers.httpRequest": sent.append,
    }
    code = """
        Math.random = () => 0;
        const files = (await helpers.request()).map((file) => new Uint8Array(file.buffer));
        const text = '😀'.repeat(100000) + '<gap 0>\\ud800';
        await helpers.httpRequest(files.map((file) => ({file, text, tail: file.subarray(1)})));
    """
    assert run(code, functions=functions).ok
    assert [
        (base64.b64decode(row["file"]["$base64"]), base64.b64decode(row["tail"]["$base64"]))
        for row in sent[0]
    ] == [(file, file[1:]) for file in files]
    assert {row["text"] for row in sent[0]} == {"😀" * 100_000 + "<gap 0>\ufffd"}


def test_large_bytes_stay_with_their_keys_in_any_order(run):
    sent = []
    code = """
        const files = {1: Buffer.alloc(200000, 1), 2: Buffer.alloc(200000, 2)};
        await helpers.request(new Proxy(files, {ownKeys: () => ['2', '1']}));
    """
    assert run(code, functions={"helpers.request": sent.append}).ok
    got = {key: set(base64.b64decode(file["$base64"])) for key, file in sent[0].items()}
    assert got == {"1": {1}, "2": {2}}


def test_a_file_that_fills_a_fifth_of_the_memory_can_be_read_and_written(run):
    file = random.Random(0).randbytes(100_000_000)
    functions = {
        "helpers.getBinaryDataBuffer": lambda: {"$base64": file},
        "helpers.prepareBinaryData": lambda data: base64.b64decode(data["$base64"]) == file,
    }
    code = "return helpers.prepareBinaryData(await helpers.getBinaryDataBuffer())"
    assert run(code, functions=functions, limits=Limits(memory_mib=512)).value is True


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("helpers.getBinaryStream()", "helpers.getBinaryStream is not available"),
        ("await helpers.request({body: new FormData()})", "FormData cannot be passed"),
    ],
)
def test_what_helpers_cannot_do_is_named(run, code, message):
    assert message in run(code).error.message
