import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from taskcell import Verdict

PRELUDE = """\
import collections, dataclasses, enum, fractions, uuid
from datetime import *
from decimal import Decimal
Colour = enum.Enum("Colour", {"RED": "red"})
Point = dataclasses.make_dataclass("Point", ["x"])
loop = {}
loop["again"] = [loop]
"""
DATA = "import numpy as np, pandas as pd\ndf = pd.DataFrame({'k': ['a', 'b'], 'v': [1, None]})\n"

STANDARD = [
    ("datetime(2024, 1, 2, 3, 4, tzinfo=UTC)", "2024-01-02T03:04:00Z"),
    ("[date(2024, 1, 2), time(3), timedelta(1, 30)]", ["2024-01-02", "03:00:00", "P1DT30S"]),
    ("Decimal('1.10')", "1.10"),
    ("uuid.UUID(int=0)", "00000000-0000-0000-0000-000000000000"),
    ("[{1}, (1,), range(2), collections.deque([1]), {1: 2}.keys()]", [[1], [1], [0, 1], [1], [1]]),
    ("b'hi'", "aGk="),
    ("[float('nan'), float('-inf')]", [None, None]),
    ("10**30", 10**30),
    ("{1: 0, date(2024, 1, 2): 0, Colour.RED: 0}", {"1": 0, "2024-01-02": 0, "red": 0}),
    ("{None: 0, True: 0}", {"null": 0, "true": 0}),
    ("Point(Colour.RED)", {"x": "red"}),
    ("[(n for n in [1]), map(str, [1])]", [[1], ["1"]]),
    ("[fractions.Fraction(1, 2), type('Text', (str,), {})('a')]", [0.5, "a"]),
    ("{'\\ud800': 'a\\udc00', 'pair': '\\ud83d\\ude00'}", {"\ufffd": "a\ufffd", "pair": "😀"}),
]
SCIENTIFIC = [
    ("[np.int64(1), np.float32(0.5), np.bool_(1), np.float64('nan')]", [1, 0.5, True, None]),
    ("np.timedelta64(10**9, 'ns')", "PT1S"),
    ("np.eye(2, dtype=int)", [[1, 0], [0, 1]]),
    ("np.array(['2024-01-02', 'NaT'], 'datetime64[ns]')", ["2024-01-02T00:00:00", None]),
    ("{np.int64(1): np.longdouble(2)}", {"1": 2}),
    ("[pd.NaT, pd.NA, pd.Timedelta(days=1)]", [None, None, "P1D"]),
    ("pd.Timestamp('2024-01-02', tz='UTC')", "2024-01-02T00:00:00Z"),
    ("df", [{"k": "a", "v": 1}, {"k": "b", "v": None}]),
    ("df.groupby('k').sum()", [{"k": "a", "v": 1}, {"k": "b", "v": 0}]),
    ("df.set_index('k', drop=False).head(1)", [{"k": "a", "v": 1}]),
    ("[df.v, df.iloc[0], df.columns]", [[1, None], {"k": "a", "v": 1}, ["k", "v"]]),
]


@pytest.mark.parametrize(
    ("prelude", "expression", "expected"),
    [pytest.param(PRELUDE, *case, id=case[0]) for case in STANDARD]
    + [pytest.param(DATA, *case, id=case[0]) for case in SCIENTIFIC],
)
def test_conversion(run, prelude, expression, expected):
    assert run(f"{prelude}return {expression}").value == expected
    # The generator sends its neighbour down the slow path too.
    assert run(f"{prelude}return [iter(()), {expression}]").value == [[], expected]


@pytest.mark.parametrize(
    ("expression", "fault"),
    [
        ("{'a b': [1, object()]}", "result[1].bad['a b'][1] is of type object"),
        ("1j", "result[1].bad is of type complex"),
        ("Point(print)", "result[1].bad.x is of type"),
        ("{(1, 2): 3}", "result[1].bad has a key of type tuple"),
        ("loop", "result[1].bad.again[0] refers back"),
        ("10**5000", "result[1].bad cannot be written"),
    ],
)
def test_a_value_without_a_json_form_is_named(run, expression, fault):
    error = run(f"{PRELUDE}return [{{}}, {{'bad': {expression}}}]", mode="all_items").error
    assert (error.verdict, error.item_index) == (Verdict.INVALID_RESULT, 1)
    assert error.message.startswith(fault)


def test_endless_nesting_is_refused_whatever_the_recursion_limit(run):
    code = (
        "import sys\nsys.setrecursionlimit(10**6)\nx = []\nfor _ in range(10**5): x = [x]\nreturn x"
    )
    error = run(code).error
    assert error.verdict == Verdict.INVALID_RESULT
    assert error.message.endswith("[0]... is nested too deeply")


def test_columns_with_one_name_are_not_merged(run):
    assert "two columns named k" in run(f"{DATA}return df[['k', 'k']]").error.message


@pytest.mark.parametrize(
    "code",
    [
        "return ({'v': 1},)",
        "return ({'v': v} for v in [1])",
        "yield {'v': 1}",
        DATA + "return df[['v']][:1]",
    ],
)
def test_anything_like_a_list_is_a_list_of_items(run, code):
    assert [item["json"] for item in run(code, mode="all_items").items] == [{"v": 1}]


def test_an_error_inside_a_returned_generator_is_the_scripts(run):
    error = run("x = 0\nreturn {'a': (int(n) for n in 'x')}").error
    assert (error.verdict, error.type, error.line) == (Verdict.SCRIPT_ERROR, "ValueError", 2)


def test_each_result_is_taken_as_it_was_when_returned(run):
    code = "shared['n'] = _json.n\nreturn None if _json.n == 2 else shared"
    items = [{"n": n} for n in (1, 2, 3)]
    result = run(code, items, "each_item", context={"variables": {"shared": {}}})
    assert [item["json"] for item in result.items] == [{"n": 1}, {"n": 3}]


def test_a_lone_surrogate_in_the_input_is_read(run):
    assert run("return [len(_json.s), _json.s]", b'[{"json":{"s":"a\\ud800"}}]').value == [
        2,
        "a\ufffd",
    ]


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=10,
)


@settings(max_examples=50, deadline=None)
@given(JSON)
def test_json_comes_back_unchanged_by_either_path(run, value):
    for wrap in ("list", "iter"):
        returned = run(f"return {wrap}([_json['v']])", [{"v": value}]).value
        assert json.dumps(returned) == json.dumps([value])
