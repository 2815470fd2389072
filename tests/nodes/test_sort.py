import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskcell_engine.errors import WorkflowError
from tests.engine.flows import run_node


def by_fields(items, *fields, **options):
    rows = [
        {"fieldName": field.lstrip("-"), "order": "descending" if "-" in field else "ascending"}
        for field in fields
    ]
    return run_node("sort", items, sortFieldsUi={"sortField": rows}, options=options)


def order(ran):
    return [item.links[0].item for item in ran.items()]


@given(st.lists(st.tuples(st.booleans(), st.integers(-3, 3)), min_size=1))
def test_several_fields_sort_stably_in_their_own_directions(pairs):
    items = [{"flag": flag, "at": {"n": n}} for flag, n in pairs]
    expected = sorted(range(len(pairs)), key=lambda index: (pairs[index][0], -pairs[index][1]))
    assert order(by_fields(items, "flag", "-at.n")) == expected


def test_text_ignores_case_and_compares_utf16_units():
    items = [{"s": text} for text in ("\uff41", "😀", "b", "B", "a", "10", "9")]
    assert order(by_fields(items, "s")) == [5, 6, 4, 2, 3, 1, 0]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([11, "9", None, True], [2, 3, 1, 0]),
        # Null is neither before nor after a word, so n8n leaves these as they are.
        (["b", None, "a"], [0, 1, 2]),
    ],
)
def test_mixed_types_compare_as_in_javascript(broker_env, values, expected):
    assert order(by_fields([{"v": value} for value in values], "v")) == expected


def test_random_keeps_every_item():
    shuffled = order(run_node("sort", [{}] * 50, type="random"))
    assert shuffled != sorted(shuffled) == list(range(50))


def test_code_compares_whole_items(broker_env):
    items = [{"myField": 2}, {"myField": 3}, {"myField": 1}]
    code = "return b.json.myField - a.json.myField // highest first"
    assert order(run_node("sort", items, type="code", code=code)) == [1, 0, 2]
    assert order(run_node("sort", items, type="code")) == [2, 0, 1]


def test_an_error_in_code_has_the_authors_line(broker_env):
    ran = run_node("sort", [{}, {}], type="code", code="\nthrow new Error('no'); return 0")
    assert ran.error.message == "no [line 2]"


def test_mistakes_are_named():
    items = [{"a": {"b": 1}}]
    assert "dot notation is off" in by_fields(items, "a.b", disableDotNotation=True).error.message
    assert "at least one field" in by_fields(items).error.message
    assert "'return'" in run_node("sort", items, type="code", code="a - b").error.message
    with pytest.raises(WorkflowError, match="fieldName' is required"):
        by_fields(items, "")
