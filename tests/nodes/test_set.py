import pytest

from taskcell_engine.errors import WorkflowError
from tests.engine.flows import Flow, run_node
from tests.nodes.flow_support import CONTINUE, ERROR_OUTPUT, FILE

PERSON = {"id": 1, "address": {"city": "Oslo", "zip": "0150"}, "tags": ["a", "b"]}


def assignments(*rows):
    return {"assignments": [{"id": "1", "name": n, "type": t, "value": v} for n, t, v in rows]}


def assign(items, *rows, version=3.4, **parameters):
    return run_node("set", items, version, assignments=assignments(*rows), **parameters)


def converted(kind, value, **options):
    return assign([{"v": value}], ("x", kind, "={{ $json.v }}"), options=options)


@pytest.mark.parametrize(
    ("kind", "value", "expected"),
    [
        ("string", 2.5, "2.5"),
        ("string", {"a": [1]}, '{"a":[1]}'),
        ("string", None, None),
        ("number", " 12 ", 12),
        ("number", "", 0),
        ("number", True, 1),
        ("number", "Infinity", None),
        ("boolean", "False", False),
        ("boolean", "1", True),
        ("array", "['b']", ["b"]),
        ("object", '{"a":1}', {"a": 1}),
    ],
)
def test_a_value_takes_its_fields_type(kind, value, expected):
    (item,) = converted(kind, value).json()
    assert (item["x"], type(item["x"])) == (expected, type(expected))


@pytest.mark.parametrize(
    ("kind", "value"),
    [("number", "abc"), ("boolean", ""), ("boolean", 2), ("array", "{}"), ("object", [1])],
)
def test_a_value_that_does_not_convert_fails_unless_that_is_ignored(kind, value):
    assert "for the field 'x'" in converted(kind, value).error.message
    assert converted(kind, value, ignoreConversionErrors=True).json() == [{"x": value}]


def test_conversions_that_take_a_cell(broker_env):
    literal = "{a: 'x', b: [-1, c], run: (() => 1)(),}"
    assert converted("object", literal).json() == [{"x": {"a": "x", "b": [-1, "c"]}}]
    assert "Expected an object" in converted("object", "{a: 1").error.message
    date = converted("dateTime", "5 Mar 2024 01:00 +0100")
    assert date.json() == [{"x": "2024-03-05T01:00:00.000+01:00"}]


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ({}, {**PERSON, "n": 1}),
        ({"include": "selected", "includeFields": "address.zip, nope"}, {"zip": "0150", "n": 1}),
        (
            {"include": "except", "excludeFields": "id,address.zip, tags[0]"},
            {"address": {"city": "Oslo"}, "tags": [None, "b"], "n": 1},
        ),
        ({"includeOtherFields": False, "include": "selected", "includeFields": "id"}, {"n": 1}),
        ({"includeOtherFields": "={{ $json.id > 1 }}"}, {"n": 1}),
    ],
)
def test_which_input_fields_are_kept(parameters, expected):
    ran = assign([PERSON], ("n", "number", 1), **{"includeOtherFields": True, **parameters})
    assert ran.json() == [expected]
    assert ran.json("Start") == [PERSON]


def test_names_are_paths_and_keys_are_in_javascripts_order():
    rows = [("address.zip", "number", 1), ("={{ $json.tags[0] }}", "number", 2), ("7", "number", 3)]
    ran = assign([PERSON], *rows, includeOtherFields=True)
    assert list(ran.json()[0]) == ["7", "id", "address", "tags", "a"]
    assert ran.json()[0]["address"] == {"city": "Oslo", "zip": 1}
    assert ran.json("Start") == [PERSON]


def test_without_dot_notation_a_name_is_one_key():
    rows = [("a.b", "number", 1), ('["c d"]', "number", 2)]
    assert assign([{}], *rows, options={"dotNotation": False}).json() == [{"a.b": 1, "c d": 2}]


def test_constructor_is_an_ordinary_name_but_no_path_leads_to_a_prototype():
    names = ("a.prototype", "__proto__.x", "constructor.prototype.x")
    rows = [(name, "number", 1) for name in names]
    ran = assign([{"constructor": "Ferrari"}], *rows, includeOtherFields=True)
    assert ran.json() == [{"constructor": "Ferrari", "a": {"prototype": 1}}]


def test_a_selected_field_that_is_missing_holds_its_place():
    keep = {"includeOtherFields": True, "include": "selected", "includeFields": "n, id"}
    assert list(assign([PERSON], ("n", "number", 1), **keep).json()[0]) == ["n", "id"]


def test_parsed_json_has_javascripts_key_order():
    (item,) = converted("object", '{"o": {"a": 0, "2": 0, "1": 0}}').json()
    assert list(item["x"]["o"]) == ["1", "2", "a"]


@pytest.mark.parametrize(
    ("version", "parameters", "kept"),
    [
        (3.4, {}, False),
        (3.4, {"includeOtherFields": True}, True),
        (3.4, {"includeOtherFields": True, "options": {"stripBinary": True}}, False),
        (3.3, {"includeOtherFields": True}, False),
        (3.3, {"options": {"includeBinary": True}}, True),
        (2, {}, True),
        (2, {"keepOnlySet": True}, False),
    ],
)
def test_when_files_are_kept(version, parameters, kept):
    ran = run_node("set", [{"json": {}, "binary": {"data": FILE}}], version, **parameters)
    assert bool(ran.items()[0].binary) is kept


def test_a_binary_field_copies_a_file():
    ran = assign([{"json": {}, "binary": {"data": FILE}}], ("copy", "binary", "data"))
    assert ran.binaries.get(ran.items()[0].binary["copy"]) == b"hi"
    assert "no file named 'data'" in assign([{}], ("copy", "binary", "data")).error.message


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{"a.b": 1}', {"a": {"b": 1}}),
        ("={{ $json.address }}", PERSON["address"]),
        ('={"t": {{ $json.tags }}, "s": "#{{ $json.id }}"}', {"t": ["a", "b"], "s": "#1"}),
        ('={"a": {"b": {{ $json.id }}}}', {"a": {"b": 1}}),
    ],
)
def test_json_mode(text, expected):
    assert run_node("set", [PERSON], 3.4, mode="raw", jsonOutput=text).json() == [expected]


def test_json_mode_repairs_slips_but_wants_an_object(broker_env):
    def run(text):
        return run_node("set", [PERSON], 3.4, mode="raw", jsonOutput=text)

    assert run("={id: {{ $json.id }}, 'a': 'x\ny',}").json() == [{"id": 1, "a": "x\ny"}]
    assert "not valid" in run("").error.message
    assert "but got an array" in run("[1]").error.message


@pytest.mark.parametrize(("version", "expected"), [(3, "undefined"), (3.2, None)])
def test_typed_fields(version, expected):
    values = [
        {"name": "s", "stringValue": "={{ $json.nope }}"},
        {"name": "b", "type": "booleanValue"},
        {"name": "o", "type": "objectValue", "objectValue": '={"t": {{ $json.t }} }'},
    ]
    ran = run_node("set", [{"t": [1]}], version, fields={"values": values})
    assert ran.json() == [{"t": [1], "s": expected, "b": True, "o": {"t": [1]}}]


def test_missing_text_fails_in_version_3_1():
    values = [{"name": "s", "stringValue": "={{ $json.nope }}"}]
    assert (
        "Expected a string" in run_node("set", [{}], 3.1, fields={"values": values}).error.message
    )


@pytest.mark.parametrize(("version", "number"), [(1, "5"), (2, 5)])
def test_first_versions(version, number):
    values = {
        "string": [{"name": "a.s", "value": "={{ $json.id }}"}, {"value": "={{ $json.nope }}"}],
        "number": [{"name": "n", "value": "5"}],
        "boolean": [{"name": "b", "value": "no"}],
    }
    (item,) = run_node("set", [{"id": 1}], version, values=values).json()
    assert list(item.items()) == [("id", 1), ("b", True), ("n", number), ("a", {"s": 1})]


def test_only_the_item_that_fails_is_an_error():
    def run(settings):
        rows = assignments(("x", "number", "={{ $json.v }}"))
        flow = Flow([{"v": "a"}, {"v": "2"}])
        return flow.add("Set", "set", 3.4, settings=settings, assignments=rows).run()

    error = "Expected a number, but got the string \"a\" for the field 'x'"
    assert run(CONTINUE).json() == [{"error": error}, {"x": 2}]
    assert run(ERROR_OUTPUT).json(output=1) == [{"v": "a", "error": error}]


def test_duplicates_are_linked_and_limited():
    ran = assign([{}, {}], duplicateItem=True, duplicateCount=1)
    assert [item.paired for item in ran.items()] == [0, 0, 1, 1]
    assert "1,000,000" in assign([{}], duplicateItem=True, duplicateCount=10**9).error.message


def test_what_is_not_implemented_is_refused_by_name():
    with pytest.raises(WorkflowError, match=r"options\.shout"):
        assign([{}], options={"shout": True})
    with pytest.raises(WorkflowError, match="'jwt'"):
        assign([{}], ("x", "jwt", ""))


def test_the_old_continue_on_fail_leaves_out_what_cannot_be_answered(broker_env):
    def run(version, **parameters):
        old = {"continueOnFail": True}
        return Flow([{"id": 1}]).add("Node", "set", version, settings=old, **parameters).run()

    missing = "={{ $('Nope').item.json.x }}"
    rows = assignments(("a", "number", 1), ("b", "string", missing))
    ran = run(3.4, assignments=rows, includeOtherFields=True)
    assert ran.json() == [{"id": 1}]
    assert "no node named 'Nope'" in ran.warnings()[0]
    values = {"string": [{"name": "b", "value": missing}], "number": [{"name": "a", "value": 1}]}
    assert run(2, values=values).json() == [{"id": 1, "a": 1}]
