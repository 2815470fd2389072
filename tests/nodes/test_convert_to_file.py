import base64
import io
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from taskcell_engine import js_json
from taskcell_engine.errors import WorkflowError
from taskcell_engine.expressions import js
from tests.engine.flows import Flow, run_node
from tests.nodes.files import contents, continuing

PNG = b"\x89PNG\r\n\x1a\n" + bytes(24)


def convert(items, version=1.1, **parameters):
    return run_node("convertToFile", items, version, **parameters)


def csv_of(items, **options):
    return contents(convert(items, options=options))[0].decode().removeprefix("\ufeff")


def described(ran):
    file = ran.items()[0].binary["data"]
    return file.mime_type, file.file_name, file.file_extension


def test_csv_is_one_marked_file_that_descends_from_every_item():
    ran = convert([{"a": 1, "m": {"x": [1.5, True]}}, {"a": 'say "hi",\nbye', "z": None}])
    text = '\ufeffa,m.x.0,m.x.1,z\n1,1.5,TRUE,\n"say ""hi"",\nbye",,,'
    assert contents(ran) == [text.encode()]
    assert described(ran) == ("text/csv", "File.csv", "csv")
    assert (ran.json(), ran.items()[0].paired) == ([{}], (0, 1))


def test_csv_options():
    assert csv_of([{"a": "x;y", "b": "x,y"}], delimiter=";", headerRow=False) == '"x;y";x,y'
    assert csv_of([{"ID": 1, "b": 2}]) == '"ID",b\n1,2'


@pytest.mark.parametrize(
    ("number", "text"),
    [
        (1700000000123, "1700000000123"),
        (48.858370123, "48.858370123"),
        (100 / 3, "33.333333333333336"),
        (0.1 + 0.2, "0.3"),
        (-2.0, "-2"),
        (1e-7, "0.0000001"),
        (1e21, "1E+21"),
    ],
)
def test_csv_keeps_a_numbers_digits(number, text):
    assert csv_of([{"n": number}], headerRow=False) == text


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "-cmd|x!A0", "'=1"])
def test_csv_text_does_not_become_a_formula(text):
    assert csv_of([{text: text}]) == f"'{text}\n'{text}"


@pytest.mark.parametrize("text", ["-5", "-1.5e-3", "+1 (555) 010-0000", "-", "a=b", "'tis"])
def test_csv_leaves_harmless_text_alone(text):
    assert csv_of([{"a": text}], headerRow=False) == text


_CELL = st.text("ab'=+-@1 ,;|\t\"\r\né", max_size=6)


@settings(max_examples=60)
@given(
    st.lists(st.fixed_dictionaries({"a": _CELL, "=b": _CELL}), min_size=1, max_size=4),
    st.sampled_from([",", ";", "\t", "||"]),
    st.booleans(),
)
def test_csv_round_trip_keeps_every_text(rows, delimiter, relaxed):
    reading = {"delimiter": delimiter, "includeEmptyCells": True, "relaxQuotes": relaxed}
    flow = Flow(rows).add("Write", "convertToFile", 1.1, options={"delimiter": delimiter})
    assert flow.add("Read", "extractFromFile", options=reading).run().json() == rows


def test_fields_that_would_overwrite_each_other_are_an_error():
    assert "share the column 'a.b'" in convert([{"a.b": 1, "a": {"b": 2}}]).error.message


def test_a_table_that_grows_by_the_square_is_refused():
    ran = continuing("convertToFile", [{f"k{n}": n} for n in range(3200)])
    assert "limit of 10,000,000 cells" in ran.json()[0]["error"]
    assert len(ran.items()[0].paired) == 3200


def test_xlsx_round_trip_keeps_types_and_writes_no_formula(broker_env):
    rows = [{"n": 1700000000123, "t": "=1+1", "ok": True}, {"n": 0.5, "t": "é 😀 <&lt;>\n_x0041_"}]
    options = {"sheetName": "Q1", "compression": True}
    flow = Flow(rows).add("Write", "convertToFile", 1.1, operation="xlsx", options=options)
    ran = flow.run()
    assert described(ran)[1:] == ("File.xlsx", "xlsx")
    assert b"<f" not in zipfile.ZipFile(io.BytesIO(contents(ran)[0])).read(
        "xl/worksheets/sheet1.xml"
    )
    flow.add("Read", "extractFromFile", operation="xlsx", options={"sheetName": "Q1"})
    assert flow.run().json() == rows


def test_json_for_all_items_or_for_each():
    items = [{"id": 1, "list": []}, {"id": 2.0}]
    ran = convert(items, operation="toJson")
    assert contents(ran) == [b'[{"id":1,"list":[]},{"id":2}]']
    assert described(ran) == ("application/json", "file.json", "json")
    options = {"format": True, "fileName": "={{ $json.id }}.json"}
    ran = convert(items, operation="toJson", mode="each", options=options)
    assert contents(ran) == [b'{\n  "id": 1,\n  "list": []\n}', b'{\n  "id": 2\n}']
    assert [item.binary["data"].file_name for item in ran.items()] == ["1.json", "2.json"]


_JSON = st.recursive(
    st.none()
    | st.integers(-(2**53), 2**53)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text("a1", max_size=2), inner),
    max_leaves=5,
)


def test_whole_numbers_keep_their_digits_in_json():
    assert js_json.write([2**53 + 1, 1.0], indented=False) == "[9007199254740993,1]"


@given(_JSON, st.booleans())
def test_json_is_written_as_javascript_writes_it(value, indented):
    assert js_json.write(value, indented=indented) == js.stringify(value, 2 * indented)


def test_text_from_any_value():
    items = [{"v": {"t": value}} for value in ("é", 0, False, {"a": 1})]
    ran = convert(items, operation="toText", sourceProperty="v.t")
    assert contents(ran) == ["é".encode(), b"0", b"false", b'{"a":1}']
    assert described(ran) == ("text/plain", "file.txt", "txt")
    assert ran.items()[3].binary["data"].mime_type == "application/json"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"encoding": "windows1252"}, b"\x80"),
        ({"encoding": "utf16"}, b"\xff\xfe\xac\x20"),
        ({"encoding": "ucs2"}, b"\xac\x20"),
        ({"encoding": "utf16le", "addBOM": True}, b"\xac\x20"),
        ({"encoding": "utf8", "addBOM": True}, b"\xef\xbb\xbf\xe2\x82\xac"),
    ],
)
def test_text_encodings(options, expected):
    ran = convert([{"v": "€"}], operation="toText", sourceProperty="v", options=options)
    assert contents(ran) == [expected]


def test_a_character_that_the_encoding_lacks_is_an_error():
    options = {"encoding": "ascii"}
    ran = convert([{"v": "€"}], operation="toText", sourceProperty="v", options=options)
    assert "ascii has no character '€'" in ran.error.message


def test_base64_in_its_usual_spellings():
    plain = base64.b64encode(PNG).decode()
    spellings = [plain, plain.rstrip("="), f"{plain[:8]}\r\n{plain[8:]}", f"data:;base64,{plain}"]
    ran = convert([{"v": text} for text in spellings], operation="toBinary", sourceProperty="v")
    assert contents(ran) == [PNG] * 4
    assert described(ran) == ("image/png", "file.png", "png")


def test_only_version_1_can_take_the_field_as_text():
    parameters = {
        "operation": "toBinary",
        "sourceProperty": "v",
        "options": {"dataIsBase64": False},
    }
    assert contents(convert([{"v": "aGk="}], 1, **parameters)) == [b"aGk="]
    assert contents(convert([{"v": "aGk="}], 1.1, **parameters)) == [b"hi"]


def test_bad_items_fail_one_by_one():
    items = [{"v": "not base64!"}, {"v": 5}, {}, {"v": "aGk"}]
    ran = continuing("convertToFile", items, operation="toBinary", sourceProperty="v")
    assert [item.get("error") for item in ran.json()] == [
        *["The field 'v' does not hold base64 text"] * 2,
        "The item has no field named 'v'",
        None,
    ]


@pytest.mark.parametrize(
    ("parameters", "named"),
    [
        *[({"operation": name}, name) for name in ("html", "iCal", "ods", "rtf", "xls")],
        ({"operation": "toJson", "options": {"encoding": "viscii"}}, "viscii"),
        ({"operation": "toText"}, "sourceProperty"),
        ({"operation": "={{ 'toText' }}", "sourceProperty": "a"}, "cannot be an expression"),
        ({"options": {"colour": "red"}}, "options.colour"),
    ],
)
def test_refused_by_name(parameters, named):
    with pytest.raises(WorkflowError, match=named):
        convert([{}], **parameters)


def test_what_was_set_for_another_operation_is_not_evaluated():
    stale = {"sourceProperty": "={{ $('Gone').item }}", "options": {"sheetName": "={{ ( }}"}}
    assert contents(convert([{"a": 1}], **stale)) == ["\ufeffa\n1".encode()]


@pytest.mark.parametrize(
    ("content", "mime_type", "name"),
    [
        (b"<?xml version='1.0'?><a/>", None, "file.xml"),
        (b"ID3" + bytes(20), None, "file.mp3"),
        (b"x", "audio/mpeg", "file.mpga"),
        (b"x", "audio/mp3", "file.mp3"),
        (b"x", "video/quicktime", "file.qt"),
    ],
)
def test_a_file_without_a_name_gets_the_extension_that_n8n_gives(content, mime_type, name):
    items, options = [{"b": base64.b64encode(content).decode()}], {"mimeType": mime_type}
    ran = convert(items, operation="toBinary", sourceProperty="b", options=options)
    assert ran.items()[0].binary["data"].file_name == name
