import pytest

from taskcell import Limits, Verdict


@pytest.mark.parametrize(
    ("code", "kind", "message", "line"),
    [
        ("def f():\n    return 1 / 0\n\nf()", "ZeroDivisionError", "division by zero", 2),
        ("import json\njson.loads('')", "JSONDecodeError", "Expecting value", 2),
        ("x = '''\n\n'''\nmissing", "NameError", "'missing'", 4),
        ("return _item", "NameError", "runs for each item", 1),
        ("x = 1\nx = = 2", "SyntaxError", "invalid syntax", 2),
        ("x = 1\nbreak", "SyntaxError", "outside loop", 2),
        ("import ast\n\nast.literal_eval('= 1')", "SyntaxError", "invalid syntax", 3),
        ("  x = 1\n  x.y", "AttributeError", "'y'", 2),
        ("  x = 1\n  x = = 2", "SyntaxError", "invalid syntax", 2),
        ("import asyncio\nawait asyncio.sleep(0)\nassert False", "AssertionError", "Assert", 3),
        ("import sys\nsys.exit(3)", "SystemExit", "status 3", 2),
        ("exit('no orders')", "SystemExit", "no orders", 1),
        ("def f(): f()\nf()", "RecursionError", "recursion", 1),
        ("raise ValueError('\\ud800' + '\\0' * 10**6)", "ValueError", "\ufffd", 1),
        ("class Odd(BaseException):\n  __str__ = None\nraise Odd", "Odd", "Odd", 3),
    ],
)
def test_an_error_has_its_type_message_and_line(client, code, kind, message, line):
    error = client.run(code, [], language="python").error
    assert (error.verdict, error.type, error.line) == (Verdict.SCRIPT_ERROR, kind, line)
    assert message in error.message


def test_an_error_keeps_its_item_and_the_logs_before_it(run):
    result = run(
        "print(_json.n, end=' ')\nreturn {'r': 1 / _json.n}", [{"n": 1}, {"n": 0}], "each_item"
    )
    assert (result.error.item_index, result.error.line, result.logs) == (1, 2, ["1 0 "])


def test_the_other_items_still_run_when_asked_to(run):
    code = "return {'r': 1 // _json.n if _json.n < 2 else print}"
    result = run(code, [{"n": 0}, {"n": 2}, {"n": 1}], "each_item", continue_on_error=True)
    first, second, third = (item["json"] for item in result.items)
    assert first["error"].endswith("by zero [line 1]")
    assert second["error"].startswith("result.r is of type")
    assert third == {"r": 1}


@pytest.mark.parametrize(
    ("items", "context", "fault"),
    [
        (b"{}", b"", "must be a list"),
        (b'[{"json":{}},{"json":[]}]', b"", "item 1"),
        (b'[{"json":{"n":NaN}}]', b"", "NaN"),
        (b'[{"json":{"s":"\xff"}}]', b"", "JSON"),
        pytest.param(b"[" * 100_000, b"", "nested too deeply", id="deep"),
        (b"[]", b"[]", "context"),
        (b"[]", b'{"variables":1}', "variables"),
    ],
)
def test_malformed_input_is_named(run, items, context, fault):
    error = run("return 1", items, context=context).error
    assert error.type == "InvalidInput"
    assert fault in error.message


@pytest.mark.parametrize(
    "code",
    [
        "x = bytearray(10**10)",
        "x = None\nwhile True: x = (x, 1)",
        "x = []\nwhile True: x.append({'k': str(len(x))})",
        "return ['x' * 10**6] * 100",
    ],
)
def test_running_out_of_memory_is_reported(run, code):
    result = run(code, [{}], "each_item", limits=Limits(memory_mib=32), continue_on_error=True)
    assert result.verdict == Verdict.MEMORY_LIMIT


def test_a_flood_without_newlines_meets_the_log_limit(run):
    assert run("while True: print('x' * 1000, end='')").verdict == Verdict.LOG_LIMIT
