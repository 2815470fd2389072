import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskcell import InvalidInput, codec
from taskcell.items import read_items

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
        (b'{"n": NaN}', "NaN is not a number"),
        (b'{"n": 1e999}', "1e999 is not a number"),
        ('{"n": "é"}'.encode("latin-1"), "not UTF-8"),
        (b"[" * 100_000, "nested too deeply"),
    ],
    ids=range(8),
)
def test_bad_input_names_its_cause(data, words):
    with pytest.raises(InvalidInput, match=words):
        read_items(data)


@given(st.text(st.sampled_from('\\ud83c😀\ud83d\ude00a"')))
def test_only_lone_surrogates_are_replaced(text):
    expected = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    assert codec.decode(json.dumps(text).encode()) == expected
