"""A cell reads and writes long lists a piece at a time, which changes nothing that they mean."""

import random

import pytest

from taskcell import Limits, Verdict, codec

COUNT = 3000
PADDING = "x" * 100


@pytest.fixture(params=["python", "javascript"])
def run(request, client):
    def run(python, javascript=None, items=(), **options):
        code = javascript if javascript and request.param == "javascript" else python
        return client.run(code, items, language=request.param, **options)

    return run


def returning(run, entries, inputs=1, **options):
    variables = {"variables": {"entries": entries}}
    return run("return entries", items=[{}] * inputs, context=variables, **options)


def awkward(chance):
    """Some hold what looks like the gap between two items."""
    return chance.choices(
        [
            {"text": "한글😀" * chance.randrange(60)},
            {"text": ',{"json":' * 30},
            {"items": [{"json": {}}] * 30},
            {"text": "x" * 200_000},
        ],
        [300, 30, chance.choice([0, 30]), 0.1],
    )[0]


@pytest.mark.parametrize("seed", range(6))
def test_long_input_arrives_as_it_was_sent(run, seed):
    chance = random.Random(seed)
    rows = [awkward(random.Random(seed * COUNT + n) if seed % 2 else chance) for n in range(COUNT)]
    rows = [row for row in rows if seed < 3 or "items" not in row]
    assert run("return items", items=rows).items == [
        {"json": row, "pairedItem": {"item": n}} for n, row in enumerate(rows)
    ]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: text[:-1],
        lambda text: text + b"]",
        lambda text: text[:-1] + b",]",
        lambda text: b"[," + text[1:],
        lambda text: b"[" + b" " * 60_000 + b"," + text[1:].replace(b',{"json"', b', {"json"'),
        lambda text: text.replace(b'"n":2000,', b'"n":2000'),
    ],
)
def test_long_input_that_is_not_json_is_refused(run, spoil):
    text = codec.encode([{"json": {"n": n, "text": PADDING}} for n in range(COUNT)])
    assert run("return []", items=spoil(text)).error.type == "InvalidInput"
    assert len(run("return items", items=text).items) == COUNT


@pytest.mark.parametrize("wrap", [dict, lambda json: {"json": json}])
@pytest.mark.parametrize(("inputs", "last"), [(1, {"item": 0}), (2, None), (COUNT, {"item": 2999})])
def test_a_long_result_is_paired_by_its_whole_length(run, wrap, inputs, last):
    items = returning(run, [wrap({"n": n, "text": PADDING}) for n in range(COUNT)], inputs).items
    assert [item["json"]["n"] for item in items] == [*range(COUNT)]
    assert items[-1].get("pairedItem") == last


@pytest.mark.parametrize(
    ("usual", "odd"), [({"text": PADDING}, {"json": {}}), ({"json": {"text": PADDING}}, {"a": 1})]
)
def test_a_fault_late_in_a_long_result_is_named(run, usual, odd):
    error = returning(run, [usual] * COUNT + [odd] * COUNT).error
    assert (error.verdict, error.item_index) == (Verdict.INVALID_RESULT, COUNT)


@pytest.mark.parametrize("first", ["{}", "[]"])
def test_the_scripts_own_error_outranks_what_it_has_returned(run, first):
    result = run(
        f"assert _itemIndex < {COUNT - 1}\nreturn _json if _itemIndex else {first}",
        f"if ($itemIndex == {COUNT - 1}) throw Error('no')\nreturn $itemIndex ? $json : {first}",
        [{"text": PADDING}] * COUNT,
        mode="each_item",
    )
    assert (result.verdict, result.error.item_index) == (Verdict.SCRIPT_ERROR, COUNT - 1)
    assert result.output == b""


def test_the_limit_on_a_result_is_on_all_its_pieces(run):
    entries = [{"text": PADDING}] * COUNT
    size = len(returning(run, entries).output)
    assert returning(run, entries, limits=Limits(result_bytes=size)).ok
    for too_few in (size - 1, size // 4):
        result = returning(run, entries, limits=Limits(result_bytes=too_few))
        assert result.verdict == Verdict.RESULT_SIZE_LIMIT


def test_what_has_been_sent_ahead_counts_as_the_tasks_memory(run):
    scripts = "return {'text': 'x' * 100_000}", "return {text: 'x'.repeat(100_000)}"
    options = {"items": [{}] * 700, "mode": "each_item"}
    roomy = run(*scripts, limits=Limits(memory_mib=160), **options)
    assert roomy.ok and roomy.usage.peak_memory_bytes > 64 << 20
    assert run(*scripts, limits=Limits(memory_mib=64), **options).verdict == Verdict.MEMORY_LIMIT


def test_stop_iteration_is_an_error_like_any_other(client):
    error = client.run("first = iter([])\nreturn next(first)", [{}], mode="each_item").error
    assert (error.type, error.line, error.item_index) == ("StopIteration", 2, 0)
