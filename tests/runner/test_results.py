"""What a script returns becomes items by one set of rules. Each case is JSON, so both run it."""

import json
import random

import msgspec
import pytest

from taskcell import Verdict
from taskcell.v1 import task_pb2 as pb
from taskcell_runner.results import Entries

both = pytest.mark.parametrize("language", ["python", "javascript"])
FILE = {"data": {"data": "aGk="}}


def returning(client, language, value, inputs=1, **options):
    variables = {"variables": {"value": value}}
    return client.run(
        "return value", [{}] * inputs, language=language, context=variables, **options
    )


def item(json, source=None, **rest):
    return {"json": json, **rest} | ({} if source is None else {"pairedItem": {"item": source}})


@both
@pytest.mark.parametrize(
    ("value", "inputs", "items"),
    [
        ([], 1, []),
        ({"a": 1}, 3, [item({"a": 1}, 0)]),
        ({"json": {"a": 1}, "note": 2}, 1, [item({"a": 1}, 0)]),
        ({"ok": False, "error": "no"}, 1, [item({"ok": False, "error": "no"}, 0)]),
        ([{"a": 1}, {"a": 2}], 1, [item({"a": 1}, 0), item({"a": 2}, 0)]),
        ([{"a": 1}, {"a": 2}], 2, [item({"a": 1}, 0), item({"a": 2}, 1)]),
        ([{"a": 1}, {"a": 2}], 3, [item({"a": 1}), item({"a": 2})]),
        ([{"a": 1}], 0, [item({"a": 1})]),
        ([{"json": {}, "pairedItem": 2}], 3, [item({}, 2)]),
        ([{"json": {}, "pairedItem": [{"item": 1}]}], 3, [item({}, pairedItem=[{"item": 1}])]),
        ([{"json": {}, "index": 5}], 1, [item({}, 0)]),
        ([{"binary": FILE}], 1, [item({}, 0, binary=FILE)]),
        ([{"error": "x"}], 1, [item({"error": "x"}, 0)]),
    ],
)
def test_all_items(client, language, value, inputs, items):
    assert returning(client, language, value, inputs).items == items


@both
@pytest.mark.parametrize(
    ("value", "words", "index"),
    [
        ("text", "returned text", None),
        ([{}, 2], "holds a number", 1),
        ([[{}]], "holds a list", 0),
        ([{"json": [1]}], "json must be an object", 0),
        ([{"json": {}, "binary": 1}], "binary must be an object", 0),
        ([{"json": {}}, {"a": 1}], "'a' cannot stand beside", 1),
        ([{"a": 1}, {"json": {}}], "mixes", 1),
        ([{"a": 1}, {"error": "x"}], "mixes", 1),
        ([{"index": 0, "name": "x"}], "'name' cannot stand beside", 0),
    ],
)
def test_what_is_not_items_is_named(client, language, value, words, index):
    error = returning(client, language, value).error
    assert (error.verdict, error.item_index) == (Verdict.INVALID_RESULT, index)
    assert words in error.message


def test_a_caller_can_do_its_own_pairing(client):
    value = [{"json": {}}, {"json": {}, "pairedItem": 0}]
    assert returning(client, "python", value, leave_unpaired=True).items == [item({}), item({}, 0)]


@both
def test_a_script_that_forgets_to_return_is_told(client, language):
    assert "returned nothing" in client.run("1 + 1", language=language).error.message


@both
@pytest.mark.parametrize(
    ("value", "items"),
    [
        ({"a": 1}, [item({"a": 1}, 0), item({"a": 1}, 1)]),
        ({"json": {"a": 1}, "pairedItem": 0}, [item({"a": 1}, 0), item({"a": 1}, 1)]),
        ({"json": {}, "binary": FILE}, [item({}, 0, binary=FILE), item({}, 1, binary=FILE)]),
        (None, []),
    ],
)
def test_each_item(client, language, value, items):
    assert returning(client, language, value, 2, mode="each_item").items == items


@both
def test_each_item_must_not_be_a_list(client, language):
    assert "all items" in returning(client, language, [{}], mode="each_item").error.message


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", "\nif _json['n'] == 1:\n    raise ValueError('no')\nreturn _json"),
        ("javascript", "\nif ($json.n === 1)\n  throw new Error('no');\nreturn $json"),
    ],
)
def test_continuing_on_error_keeps_the_other_items(client, language, code):
    options = {"language": language, "mode": "each_item", "continue_on_error": True}
    items = client.run(code, [{"n": n} for n in range(3)], **options).items
    assert items == [item({"n": 0}, 0), item({"error": "no [line 3]"}, 1), item({"n": 2}, 2)]


@both
def test_key_order_and_text_are_kept(client, language):
    value = {"z": "한글 😀 \n \u2028", "a": {"y": 1.5, "b": None}}
    assert json.dumps(returning(client, language, value).items[0]["json"]) == json.dumps(value)


def test_half_an_emoji_is_replaced(client):
    result = client.run("return {s: '😀'.slice(0, 1)}", language="javascript")
    assert result.items[0]["json"] == {"s": "\ufffd"}


@both
def test_many_items_keep_their_order_and_lineage(client, language):
    code = "return items[::-1]" if language == "python" else "return items.reverse()"
    items = client.run(code, [{"n": n} for n in range(20_000)], language=language).items
    assert items == [item({"n": n}, n) for n in reversed(range(20_000))]


@pytest.mark.parametrize("mode", [pb.MODE_ALL_ITEMS, pb.MODE_EACH_ITEM])
@pytest.mark.parametrize("seed", range(20))
def test_batches_give_what_single_lines_do(mode, seed):
    chance = random.Random(seed)
    links = [{}, {"pairedItem": None}, {"pairedItem": {"item": 7}}]
    count = chance.choice([1, 2, 3000])
    entries = [
        {"json": {"s": "é\n" * chance.randrange(30)}} | chance.choice(links) for _ in range(count)
    ]
    payload = msgspec.json.Encoder().encode_lines(entries)
    task = pb.Task(mode=mode, leave_unpaired=chance.random() < 0.3)
    counts = chance.choice([0, 1, 5, count]), count
    in_batches = list(Entries(task, *counts).items(payload))
    assert len(in_batches) < 10
    assert b",".join(in_batches) == b",".join(Entries(task, *counts)._any_items(payload))
