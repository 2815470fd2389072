import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskcell import InvalidInput, codec
from taskcell.items import read_items
from taskcell.user_json import MAX_NESTING

TWO = [{"json": {"n": 1}}, {"json": {"n": 2}}]


@pytest.mark.parametrize(
    "data",
    [
        b'[{"n": 1}, {"n": 2}]',
        b'[{"json": {"n": 1}}, {"json": {"n": 2}}]',
        b'[{"json": {"n": 1}}, {"n": 2}]',
        b'{"n": 1}\n{"n": 2}',
        b'\xef\xbb\xbf{"json": {"n": 1}}\r\n\r\n{"json": {"n": 2}}\r\n',
        b'{\n  "n": 1\n}\n{\n  "n": 2\n}\n',
    ],
)
def test_every_spelling_gives_the_same_items(data):
    assert read_items(data) == TWO


@pytest.mark.parametrize("data", [{"json": "text"}, {"json": {}, "id": 1}, {"n": 10**30}, {}])
def test_data_that_is_not_an_item_is_wrapped_whole(data):
    assert read_items(json.dumps(data).encode()) == [{"json": data}]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b" \n", "empty"),
        (b'{"n": 1}\n{"n": }', "line 2, column 7"),
        (b"[{}, 5]", "item 1 is a number"),
        (b"[{}]\n[{}]", "item 0 is a list"),
        (b'{"n": NaN}', "column 7, 'NaN}': JSON cannot hold"),
        (b'{"n": 1e999}', "column 7, '1e999}': JSON cannot hold"),
        ('{"n": "é"}'.encode("latin-1"), "not UTF-8"),
        (b"[" * 100_000, "nested more than 200"),
    ],
    ids=range(8),
)
def test_bad_input_names_its_cause(data, words):
    with pytest.raises(InvalidInput, match=words):
        read_items(data)


def test_keys_that_are_numbers_come_first_as_in_javascript():
    assert list(read_items(b'{"b": 0, "10": 0, "2": 0}')[0]["json"]) == ["2", "10", "b"]


def test_nesting_is_allowed_up_to_the_limit():
    def nested(depth):
        return b'{"a":' * depth + b"1" + b"}" * depth

    assert read_items(nested(MAX_NESTING))
    with pytest.raises(InvalidInput, match="nested more than"):
        read_items(nested(MAX_NESTING + 1))


@given(st.text(st.sampled_from('\\ud83c😀\ud83d\ude00a"')))
def test_only_lone_surrogates_are_replaced(text):
    expected = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    assert codec.decode(json.dumps(text).encode()) == expected
