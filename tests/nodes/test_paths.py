from copy import deepcopy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskcell_engine.errors import NodeError
from taskcell_engine.expressions.js import UNDEFINED
from taskcell_engine.nodes import _paths

KEYS = st.sampled_from(["a", "b", "c"])
OBJECTS = st.dictionaries(KEYS, st.recursive(st.integers(), lambda v: st.dictionaries(KEYS, v)))
PATHS = st.lists(KEYS, min_size=1, max_size=4).map(".".join)


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("a b", ("a b",)),
        ("a[0].b", ("a", "0", "b")),
        ('a["x.y"]', ("a", "x.y")),
        ("a['it\\'s']", ("a", "it's")),
        ("a..b", ("a", "", "b")),
        (".a", ("", "a")),
        ("a[", ("a[",)),
    ],
)
def test_steps(path, expected):
    assert _paths.steps(path) == expected


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("a.b", 1),
        ("a.c", 3),
        ("l[1]", None),
        ("l.length", 2),
        ("l[2]", UNDEFINED),
        ("l.1.x", UNDEFINED),
    ],
)
def test_get(path, expected):
    data = {"a.b": 1, "a": {"b": 2, "c": 3}, "l": [0, None]}
    assert _paths.get(data, path) == _paths.getter(path)(data) == expected


@given(OBJECTS, PATHS)
def test_put_and_remove_leave_shared_values_alone(data, path):
    before, own = deepcopy(data), dict(data)
    _paths.put(own, path, "new")
    assert _paths.get(own, path) == "new"
    own = dict(data)
    _paths.remove(own, path)
    assert _paths.get(own, path) is UNDEFINED
    assert data == before


@given(OBJECTS, st.dictionaries(PATHS, OBJECTS))
def test_put_all_is_put_for_each_field(data, fields):
    before, together, in_turn = deepcopy((data, fields)), dict(data), dict(data)
    _paths.put_all(together, fields)
    for path, value in fields.items():
        _paths.put(in_turn, path, value)
    assert repr(together) == repr(in_turn)
    assert (data, fields) == before


def test_a_number_makes_a_list_or_goes_first_in_an_object():
    data = {"o": {"x": 1}}
    _paths.put(data, "l[1].x", 1)
    _paths.put(data, "o.7", 2)
    assert data["l"] == [None, {"x": 1}]
    assert list(data["o"]) == ["7", "x"]


@pytest.mark.parametrize(
    ("path", "problem"), [("a.4000000000", "past the end"), ("a." * 200, "levels deep")]
)
def test_a_path_cannot_ask_for_a_huge_value(path, problem):
    with pytest.raises(NodeError, match=problem):
        _paths.put({}, path, 1)
