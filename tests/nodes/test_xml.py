import pytest

from taskcell_engine.nodes import _formats
from tests.engine.flows import run_node
from tests.nodes.files import continuing

pytestmark = pytest.mark.usefixtures("broker_env")

ORDER = '<Order id="7"><line> a  b </line><line/></Order>'


def read(text, **options):
    return run_node("xml", [{"data": text}], options=options)


def write(data, **options):
    return run_node("xml", [data], mode="jsonToxml", options=options)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, {"Order": {"id": "7", "line": [" a  b ", ""]}}),
        ({"explicitRoot": False, "trim": True}, {"id": "7", "line": ["a  b", ""]}),
        (
            {"ignoreAttrs": True, "normalize": True, "normalizeTags": True},
            {"order": {"line": ["a b", ""]}},
        ),
        (
            {"mergeAttrs": False, "attrkey": "@"},
            {"Order": {"@": {"id": "7"}, "line": [" a  b ", ""]}},
        ),
        ({"explicitArray": True}, {"Order": {"id": ["7"], "line": [" a  b ", ""]}}),
    ],
)
def test_reading(options, expected):
    assert read(ORDER, **options).json() == [expected]


def test_names_that_javascript_objects_already_have():
    ran = read('<a constructor="1"><__proto__>2</__proto__></a>')
    assert ran.json() == [{"a": {"sanitized_constructor": "1", "sanitized___proto__": "2"}}]
    assert "'__proto__' cannot be used" in read("<a/>", attrkey="__proto__").error.message


def test_declared_entities_are_neither_expanded_nor_fetched(tmp_path):
    (secret := tmp_path / "secret").write_text("hidden")
    for definition in ('"many"', f'SYSTEM "{secret.as_uri()}"'):
        doctype = f"<!DOCTYPE a [<!ENTITY e {definition}>]>"
        assert "entity" in read(f"{doctype}<a>&e;</a>").error.message
        assert read(f"{doctype}<a>&amp;</a>").json() == [{"a": "&"}]


def test_nesting_is_limited():
    def nested(depth):
        return read("<a>" * depth + "x" + "</a>" * depth)

    assert nested(256).status == "success"
    assert "more than 256 levels" in nested(257).error.message
    assert "more than 256 levels" in nested(50_000).error.message


def test_no_bad_item_disappears():
    ran = continuing("xml", [{"data": "<a>\n</b>"}, {}, {"data": " "}, {"data": "<a>1</a>"}])
    broken, missing, empty, good = ran.json()
    assert "line 2" in broken["error"]
    assert "no field named 'data'" in missing["error"]
    assert "no element" in empty["error"]
    assert (good, [item.paired for item in ran.items()]) == ({"a": "1"}, [0, 1, 2, 3])


def test_a_large_run_is_split_into_tasks_and_keeps_its_order(monkeypatch):
    monkeypatch.setattr(_formats, "BATCH_ITEMS", 2)
    items = [{"data": f"<a>{n}</a>"} if n != 2 else {} for n in range(6)]
    assert [item.get("a") for item in continuing("xml", items).json()] == [*"01", None, *"345"]


def test_writing():
    head = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
    assert write({"a": {"$": {"k": '"'}, "_": "<&"}}).json() == [
        {"data": head + '<a k="&quot;">&lt;&amp;</a>'}
    ]
    assert write({"a": [1, "<"]}, headless=True, rootName="r", cdata=True).json() == [
        {"data": "<r>\n  <a>1</a>\n  <a><![CDATA[<]]></a>\n</r>"}
    ]


def test_a_field_name_cannot_bring_markup():
    assert "cannot be written as XML" in write({"a><b": 1, "c": 2}).error.message
