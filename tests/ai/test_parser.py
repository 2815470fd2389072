import json
import threading

import pytest

from taskcell_engine.ai.schema_check import Check
from tests.ai.agents import FINAL, AiFlow


def parsed(flow, schema=None, **parameters):
    given = {"schemaType": "manual", "inputSchema": json.dumps(schema)} if schema else {}
    example = '{"n": 1, "tags": ["a"]}'
    return flow.attach(
        "P", "outputParserStructured", 1.3, jsonSchemaExample=example, **given, **parameters
    )


def chain(provider, text, schema=None, **parameters):
    return parsed(AiFlow(provider, [text]).chain(hasOutputParser=True), schema, **parameters)


def test_an_agent_ends_by_calling_the_final_tool(provider):
    call = (FINAL, {"output": {"tags": [], "n": 2, "more": 1}})
    ran = parsed(AiFlow(provider, [[call]]).agent(hasOutputParser=True)).run()
    assert ran.json() == [{"output": {"n": 2, "tags": []}}]
    assert provider.asked[0]["tools"][0]["function"]["parameters"]["required"] == ["output"]


@pytest.mark.parametrize(
    "text",
    [
        '{"output": {"n": 2, "tags": ["```"]}}',
        '{"n": 2, "tags": ["```"]}',
        'Here:\r\n```json\r\n{"output": {"n": 2, "tags": ["```"]}}\r\n```\r\nEnjoy',
        '```json {"n": 2, "tags": ["```"]}```',
    ],
)
def test_an_answer_is_read_as_models_write_it(provider, text):
    assert chain(provider, text).run().json() == [{"output": {"n": 2, "tags": ["```"]}}]


@pytest.mark.parametrize(
    ("text", "schema", "problem"),
    [
        ("Two", None, "not valid JSON"),
        ('{"n": 2, "tags": [3]}', None, "at output.tags.0, 3 is not of type 'string'"),
        ('{"m": 2}', {"properties": {"n": {}}}, "none of its fields"),
        ("{}", {"properties": {"n": {"required": True}}}, "'n' is a required"),
        ('"b"', {"pattern": "^(?<first>a)"}, "does not match"),
        ("1", {"type": "numeral"}, "schema in 'P' is not valid"),
        ("1", {"$ref": "#"}, "in a circle"),
        ("1", {"$ref": "#/definitions/none"}, "leads nowhere"),
        ("1", {"patternProperties": {}}, "'patternProperties', which is not implemented"),
    ],
)
def test_a_mismatch_names_its_cause(provider, text, schema, problem):
    assert problem in chain(provider, text, schema).run().error.message


def test_defaults_nulls_references_and_patterns(provider):
    fields = {"a": {"$ref": "#/$defs/word"}, "b": {"default": 1}, "c": {"type": "string"}}
    schema = {"properties": fields, "$defs": {"word": {"pattern": "^[a-z]+$"}}}
    ran = chain(provider, '{"a": "yes", "c": null}', schema).run()
    assert ran.json() == [{"output": {"a": "yes", "b": 1}}]


def test_a_price_is_a_multiple_of_a_cent(provider):
    assert chain(provider, "19.99", {"multipleOf": 0.01}).run().json() == [{"output": 19.99}]
    assert "not a multiple" in chain(provider, "19.995", {"multipleOf": 0.01}).run().error.message


def test_a_schema_fetches_nothing(provider):
    assert "'$ref'" in chain(provider, "1", {"$ref": provider.reply("{}")}).run().error.message
    assert not provider.fetched


def test_the_work_of_checking_is_bounded(provider):
    levels = {str(n): {"allOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(40)}
    schema = {"$ref": "#/$defs/0", "$defs": {**levels, "40": {}}}
    assert "too much to check" in chain(provider, "1", schema).run().error.message
    runaway = chain(provider, json.dumps("a" * 60 + "!"), {"pattern": "^(a+)+$"})
    assert "CPU" in runaway.run().error.message


def test_a_long_list_is_checked_and_a_huge_schema_refused(provider):
    schema = {"type": "array", "uniqueItems": True, "items": {"type": "object"}}
    members = [{"n": n} for n in range(3000)]
    assert chain(provider, json.dumps(members), schema).run().json() == [{"output": members}]
    assert "twice" in chain(provider, json.dumps([*members, {"n": 7}]), schema).run().error.message
    huge = chain(provider, "1", {"enum": [*range(10_000)]})
    assert "more than 10,000 values" in huge.run().error.message


def test_checking_leaves_the_event_loop_free(provider, monkeypatch):
    check, threads = Check.problems, []

    def noting_the_thread(self):
        threads.append(threading.current_thread())
        return check(self)

    monkeypatch.setattr(Check, "problems", noting_the_thread)
    assert chain(provider, "1", {"type": "number"}).run().json() == [{"output": 1}]
    assert threads and threading.current_thread() not in threads


def test_a_second_model_can_repair_an_answer(provider):
    provider.scripts["fixer"] = ['{"n": 2, "tags": []}']
    ran = chain(provider, "Two {error}", autoFix=True).model("Fixer", plays="fixer", to="P").run()
    assert ran.json() == [{"output": {"n": 2, "tags": []}}]
    assert "Two {error}" in provider.asked[1]["messages"][0]["content"]
