import keyword

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

ORDER = {"id": 7, "items": [{"sku": "a", "tags": [{"name": "x"}]}], "get": 1, "_id": "m"}


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("items[0].json.items[0].tags[0].name", "x"),
        ("items[0]['json'].id", 7),
        ("_items[0].json._id", "m"),
        ("[key for key, _ in _json.items()]", list(ORDER)),
        ("[_json.get, _json.get('id')]", [1, 7]),
        ("_json.items.length", 1),
        ("f'{_json.id:03}'", "007"),
        ("[type(_json) is dict, type(_json.items) is list]", [True, True]),
        ("[getattr(_json, 'id'), getattr(_json, 'no', 0)]", [7, 0]),
        ("[hasattr(_json, 'id'), hasattr(_json, 'no')]", [True, False]),
        ("sorted(['id', 'get'], key=_json.get)", ["get", "id"]),
        ("list(map(_json.get, ['id']))", [7]),
        ("_input.all().to_py()[0]['json'].to_py()", ORDER),
        ("[tag.name for line in _json.items for tag in line.tags]", ["x"]),
        ("(1 + _json.id).real", 8),
        ("dict(key=_json.items)", {"key": ORDER["items"]}),
        ("[cls.sku for cls in _json.items] + [self.sku for self in _json.items]", ["a", "a"]),
    ],
)
def test_reading(run, expression, expected):
    assert run(f"return {expression}", [ORDER]).value == expected


def test_writing_changes_the_item(run):
    code = """
        for item in _input.all():
            item.json.items, item.json.new = [], {}
            item.json.new.deep = 1
            item.json.id += 1
            del item.json.get
            setattr(item.json, "_id", None)
        return items
    """
    assert run(code, [ORDER], "all_items").items[0]["json"] == {
        "id": 8,
        "items": [],
        "_id": None,
        "new": {"deep": 1},
    }


def test_to_py_makes_a_copy(run):
    assert run("_json.to_py()['items'].clear()\nreturn _json", [ORDER]).value == ORDER


def test_a_method_kept_in_a_variable_stays_a_method(run):
    assert run("look_up = _json.get\nreturn look_up('id')", [ORDER]).value == 7


def test_other_objects_keep_their_attributes(run):
    code = """
        import datetime, enum
        from dataclasses import dataclass
        class Kind(enum.Enum):
            A = 1
        @dataclass
        class Line:
            id: int
            day: datetime.date | None = None
        type, dict = "shadowed", "too"
        line = Line(_json.id)
        line.id += 1
        match Kind.A:
            case Kind.A: return [line.id, Kind.A.name]
    """
    assert run(code, [ORDER]).value == [8, "A"]


def test_a_variable_may_take_the_name_of_a_module(run):
    code = "import json\ndef id_of(json): return json.id\nreturn json.dumps(id_of(_json))"
    assert run(code, [ORDER]).value == "7"


@pytest.mark.parametrize("statement", ["_json.total", "_json.total += 1"])
def test_a_missing_key_is_named(run, statement):
    error = run(f"\n\n{statement}", [ORDER]).error
    assert (error.type, error.line) == ("AttributeError", 2)
    assert "'total'" in error.message


def test_scripts_may_rebind_items_and_item(run):
    code = (
        "items = [item for item in items if item.json.n > 1]\nfor item in items: pass\nreturn item"
    )
    assert run(code, [{"n": 1}, {"n": 2}], "all_items").items == [
        {"json": {"n": 2}, "pairedItem": {"item": 1}}
    ]
    each = run("item = {'m': item.json.n}\nreturn item", [{"n": 1}], "each_item")
    assert each.items[0]["json"] == {"m": 1}


def test_native_scripts_are_not_rewritten(run):
    assert run("for item in _items: return item['json'].id", [ORDER]).error.type == "AttributeError"


NAMES = st.sampled_from([name for name in dir({}) + dir([]) if name[0] != "_"]) | st.from_regex(
    r"[a-z]{1,6}", fullmatch=True
).filter(lambda name: not keyword.iskeyword(name))


@settings(max_examples=40, deadline=None)
@given(st.lists(NAMES | st.just(0), max_size=5), NAMES)
def test_a_dotted_path_reaches_what_subscripts_do(run, steps, first):
    data = 1
    for step in reversed([first, *steps]):
        data = [data] if step == 0 else {step: data}
    dotted = "".join("[0]" if step == 0 else f".{step}" for step in [first, *steps])
    subscripts = "".join(f"[{step!r}]" for step in [first, *steps])
    code = f"_json{dotted} += 1\nreturn [_json{dotted}, _json{subscripts}]"
    assert run(code, [{"json": data}]).value == [2, 2]


def test_a_script_written_for_pyodide_finds_its_modules(run):
    code = """
        import micropip
        from pyodide.ffi import JsProxy, to_js
        await micropip.install("jmespath")
        data = _json.to_py() if isinstance(_json, JsProxy) else _json
        return to_js(data, dict_converter=dict)
    """
    assert run(code, [{"n": 1}]).value == {"n": 1}
    error = run("import micropip\nawait micropip.install('nope')\nimport nope").error
    assert (error.type, error.line) == ("ModuleNotFoundError", 3)
    assert "Pyodide" in run("from js import console").error.message
