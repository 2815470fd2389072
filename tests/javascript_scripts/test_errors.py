import pytest

from taskcell import Limits, Verdict

ROWS = [{"n": 1}, {"n": 2}, {"n": 3}]


@pytest.mark.parametrize(
    ("code", "type_", "message", "line"),
    [
        ("1;\nnull.x", "TypeError", "Cannot read properties of null", 2),
        ("1;\r\n2;\r\nlet a = ;\r\n4", "SyntaxError", "Unexpected token ';'", 3),
        ("if (true) {\n  1;\n", "SyntaxError", "Unexpected end of input", 2),
        ("return {", "SyntaxError", "Unexpected end of input", 1),
        ("1;\nreturn [1, // more", "SyntaxError", "Unexpected end of input", 2),
        ("1;\n}", "SyntaxError", "Unexpected token '}'", 2),
        ("}); throw 1; (function () {", "SyntaxError", "closes a bracket", None),
        ("class Late extends Error {}\nthrow new Late('no')", "Late", "no", 2),
        ("await null;\nawait Promise.reject(new Error('no'))", "Error", "no", 2),
        ("1;\nJSON.parse('{')", "SyntaxError", "JSON", 2),
        ("1;\neval('\\n\\n\\nnull.x')", "TypeError", "null", 2),
        ("1;\nDateTime.now().plus({eons: 1})", "InvalidUnitError", "eons", 2),
        ("1;\ncrypto.createHash('md0').digest()", "Error", "Digest", 2),
        ("1;\nfunction f() { f() }\nf()", "RangeError", "call stack", 2),
        ("if (0) throw 'this';\nthrow 'that'", "Error", "that", 2),
        ("1;\nthrow {code: 7}", "Error", '{"code":7}', 2),
        ("throw {name: 'Busy', message: 'later'}", "Busy", "later", 1),
        ("throw null", "Error", "null", 1),
        ("throw new Proxy({}, {get() { throw 1 }})", "Error", "cannot be read", None),
        ("Object.prototype.toJSON = () => 1; null.x", "TypeError", "null", 1),
    ],
)
def test_an_error_has_its_type_message_and_line(run, code, type_, message, line):
    result = run(code)
    assert result.verdict is Verdict.SCRIPT_ERROR
    assert (result.error.type, result.error.line) == (type_, line)
    assert message in result.error.message


def test_a_huge_message_is_cut(run):
    result = run("throw new Error('\\0'.repeat(1e6))")
    assert result.verdict is Verdict.SCRIPT_ERROR
    assert len(result.error.message) == 10_000


def test_an_error_names_its_item_and_keeps_the_logs(run):
    result = run("console.log($json.n); if ($json.n == 2) null.x; return $json", ROWS, "each_item")
    assert (result.error.item_index, result.logs) == (1, ["1", "2"])


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        ("throw new Error('no')", "no [line 1]"),
        ("await new Promise(() => {})", "never settle"),
        ("$json.self = $json", "'self' refers back"),
    ],
)
def test_other_items_still_run_when_asked_to(run, failure, message):
    code = f"if ($json.n == 2) {failure}; return $json"
    first, failed, last = run(code, ROWS, "each_item", continue_on_error=True).items
    assert [first["json"], last["json"]] == [ROWS[0], ROWS[2]]
    assert message in failed["json"]["error"]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("Promise.reject(new Error('stray')); return 1", "stray"),
        ("setTimeout(() => { throw new Error('late') }); await new Promise(() => {})", "late"),
        ("queueMicrotask(() => { throw new Error('soon') }); return 1", "soon"),
        ("await new Promise(async () => { throw new Error('cause') })", "cause"),
        ("await new Promise(() => {})", "never settle"),
        ("async function f() { await f() }\nawait f()", "call stack"),
        (
            """
            const promise = Promise.resolve();
            const fail = () => { throw new Error('uncatchable') };
            promise.constructor = {[Symbol.species]: function (start) { start(fail, fail) }};
            promise.then(() => {});
            """,
            "uncatchable",
        ),
    ],
)
def test_an_asynchronous_failure_ends_only_its_own_task(run, code, message):
    result = run(code, limits=Limits(wall_seconds=10))
    assert result.verdict is Verdict.SCRIPT_ERROR
    assert message in result.error.message
    assert run("return 1").value == 1


def test_a_rejection_may_be_handled_late(run):
    code = """
        const failed = Promise.reject(new Error('no'));
        await new Promise(resolve => setTimeout(resolve));
        return failed.catch(error => error.message);
    """
    assert run(code).value == "no"


@pytest.mark.parametrize("continue_on_error", [False, True])
def test_a_refused_allocation_is_a_memory_verdict(run, continue_on_error):
    result = run("new Uint8Array(2 ** 31)", ROWS, "each_item", continue_on_error=continue_on_error)
    assert result.verdict is Verdict.MEMORY_LIMIT


@pytest.mark.parametrize(
    ("code", "denial"),
    [
        ("await fetch('/')", "scripts cannot open network connections"),
        ("require('http')", "scripts cannot open network connections"),
        ("await import('node:net')", "scripts cannot open network connections"),
        ("require('fs')", "scripts cannot read or write files"),
        ("require('node:fs/promises')", "scripts cannot read or write files"),
        ("require('child_process')", "scripts cannot start programs"),
        ("process.env.HOME", "scripts cannot reach the process"),
        ("require('left-pad')", "'left-pad' is not among those that scripts may load"),
        ("require('./main.js')", "not among those that scripts may load"),
    ],
)
def test_a_denied_action_is_named(run, code, denial):
    error = run(code).error
    assert denial in error.message
    assert error.line == 1


def test_denied_globals_can_be_tested_for(evaluate):
    assert evaluate("[typeof fetch, typeof process]") == ["undefined", "undefined"]
