"""A Python script is compiled once for its owner, and runs the same either way."""

import pytest

from taskcell import Verdict
from taskcell_runner.compiled import CompiledScripts, ScriptKey
from tests.services import BARE_TASKCELL, TenantBroker

CAME_COMPILED = """
import sys
frame = sys._getframe()
while "compiled" not in frame.f_locals:
    frame = frame.f_back
return bool(frame.f_locals["compiled"])
"""


@pytest.fixture(scope="module")
def broker():
    with TenantBroker({"a": "", "b": ""}, command=BARE_TASKCELL) as broker:
        yield broker


def test_only_the_same_tenant_and_key_get_what_a_cell_has_compiled(broker):
    def twice(tenant, key):
        run = broker.client(tenant).run
        return [run(CAME_COMPILED, mode="value", isolation_key=key).value for _ in range(2)]

    for tenant, key in (("a", ""), ("a", "other"), ("b", ""), ("b", "other")):
        assert twice(tenant, key) == [False, True]


def test_a_script_too_large_to_keep_is_compiled_each_time(broker):
    code = "".join(f"x{n} = {n}.5\n" for n in range(40_000)) + CAME_COMPILED
    assert [broker.client("a").run(code, mode="value").value for _ in range(2)] == [False, False]


def test_each_run_gets_the_variables_of_its_own_task(client):
    code = "total += order.price\nreturn total"

    def run(**variables):
        return client.run(code, mode="value", context={"variables": variables})

    for _ in range(2):
        assert run().error.type == "UnboundLocalError"
        assert run(total=1, order={"price": 2}).value == 3
        assert run(total=1).error.type == "NameError"


def test_each_run_gets_the_names_of_its_own_mode(client):
    code = "return {'n': _item['json']['n']}"
    for _ in range(2):
        assert client.run(code, [{"n": 1}], mode="each_item").items[0]["json"] == {"n": 1}
        assert client.run(code, [{"n": 1}]).error.type == "NameError"


def test_a_warning_of_the_compiler_is_printed_at_every_run(client):
    first, second = (client.run("x = 1\nreturn x is 1", mode="value").logs for _ in range(2))
    assert first == second
    assert "SyntaxWarning" in first[0]


@pytest.mark.parametrize("literal", ["{16, 8, 0, 32}", "{(200,), (104,), (8,), (1000,), (72,)}"])
def test_a_literal_set_has_the_same_order_at_every_run(client, literal):
    code = f"def members():\n    return [x for x in {literal}]\nreturn members()"
    first, second = (client.run(code, mode="value").value for _ in range(2))
    assert first == second


def test_an_error_names_the_same_line_at_every_run(client):
    for _ in range(2):
        result = client.run("import asyncio\nawait asyncio.sleep(0)\n1 / 0")
        assert (result.verdict, result.error.line) == (Verdict.SCRIPT_ERROR, 3)


def test_the_least_recently_used_scripts_make_room():
    scripts = CompiledScripts(25_000)
    first, second, third = (ScriptKey(None, code, 0, False) for code in "abc")
    scripts.keep(first, b"1" * 10_000)
    scripts.keep(second, b"2" * 10_000)
    assert scripts.find(first)
    scripts.keep(third, b"3" * 10_000)
    assert [scripts.find(key)[:1] for key in (first, second, third)] == [b"1", b"", b"3"]
