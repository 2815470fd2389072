import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskcell_engine.expressions.js import UNDEFINED
from taskcell_engine.items import Item
from taskcell_engine.nodes._equality import Fuzzy, equal
from taskcell_engine.nodes._joins import Join

VALUES = st.sampled_from(
    [None, 0, 1, 1.0, 2.5, "0", "1", "2.5", "", True, False, "TRUE", [], "[]", [1], "[ 1]", [True]]
)
ITEMS = st.lists(st.fixed_dictionaries({}, optional={"a": VALUES, "b": VALUES}).map(Item))


@pytest.mark.parametrize(
    ("left", "right", "exactly", "fuzzily"),
    [
        (1, 1.0, True, True),
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}, True, True),
        ([1], [True], False, False),
        ({}, [], False, False),
        (1, True, False, True),
        (1, "1", False, True),
        (1, "1.0", False, False),
        (True, "True", False, True),
        ("1", "true", False, False),
        ({"a": 1}, '{ "a": 1 }', False, True),
        (None, "", False, True),
        (UNDEFINED, [], False, True),
        (None, 0, False, False),
    ],
)
def test_equality(left, right, exactly, fuzzily):
    assert equal(left, right) is equal(right, left) is exactly
    assert Fuzzy().equal(left, right) is Fuzzy().equal(right, left) is fuzzily


@given(ITEMS, ITEMS, st.sampled_from([None, Fuzzy(), Fuzzy(zero_is_null=True)]), st.booleans())
def test_the_index_finds_what_comparing_each_with_each_finds(first, second, fuzzy, only_one):
    same = fuzzy.equal if fuzzy else equal

    def partners(one):
        found = [
            position
            for position, other in enumerate(second)
            if all(k in one.json and same(one.json[k], other.json.get(k, UNDEFINED)) for k in "ab")
        ]
        return found[:1] if only_one else found

    join = Join([("a", "a"), ("b", "b")], True, fuzzy, only_one)
    assert join.match(first, second).partners == [partners(one) for one in first]
