import io
import zipfile

import pytest

from taskcell_engine.errors import WorkflowError
from taskcell_engine.nodes import _encodings
from tests.engine.flows import Flow, run_node
from tests.nodes.files import continuing, holding

PEOPLE = [{"id": "1", "name": "Zoë"}, {"id": "2", "name": "Lee, J"}]
CLEAN = 'id,name\n1,Zoë\n2,"Lee, J"\n'


def extract(content, operation="csv", **options):
    return run_node("extractFromFile", [holding(content)], operation=operation, options=options)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\n", 2).rstrip(),
        "id;name\n1;Zoë\n2;Lee, J",
        "id\tname\n1\tZoë\n2\tLee, J",
        "sep=|\nid|name\n1|Zoë\n2|Lee, J",
        'id, name\n1, Zoë\n2, "Lee, J"',
        '\nid ,name \n1,Zoë\n  \n,\n2,"Lee, J"\n,\n\n',
        'id,name,,\n1,Zoë,,\n2,"Lee, J",,',
    ],
)
def test_csv_as_people_save_it(content):
    assert extract(content).json() == PEOPLE


@pytest.mark.parametrize("version", [1, 1.1])
@pytest.mark.parametrize(
    ("options", "expected"),
    [({}, {"id": "1"}), ({"headerRow": False, "delimiter": ";"}, {"row": {"0": "1"}})],
)
def test_the_mark_that_convert_to_file_writes_is_dropped(version, options, expected):
    flow = Flow([{"id": 1}]).add("Write", "convertToFile", 1.1, options=options)
    assert flow.add("Read", "extractFromFile", version, options=options).run().json() == [expected]


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("a,b\n1,", {}, [{"a": "1"}]),
        ("a,b\n1,\n,", {"includeEmptyCells": True}, [{"a": "1", "b": ""}, {"a": "", "b": ""}]),
        ("1,\n", {"headerRow": False}, [{"row": {"0": "1"}}]),
        ("1,\n", {"headerRow": False, "includeEmptyCells": True}, [{"row": ["1", ""]}]),
        ("a\n1\n2,broken", {"maxRowCount": 1}, [{"a": "1"}]),
        ("Title\n\na;b\n1;2", {"fromLine": 2}, [{"a": "1", "b": "2"}]),
        ('a::b\n"1::2"::3', {"delimiter": "::"}, [{"a": "1::2", "b": "3"}]),
        ("a;b\n1;2", {"delimiter": ","}, [{"a;b": "1;2"}]),
        ('a,b\n"x""y" z,"2"', {"relaxQuotes": True}, [{"a": '"x"y" z', "b": "2"}]),
        ('a,b\n5" pipe, x ', {}, [{"a": '5" pipe', "b": " x "}]),
        (b"a\n\xe9", {"encoding": "latin1"}, [{"a": "é"}]),
        ("a,a,a_1\n1,2,3", {}, [{"a": "1", "a_2": "2", "a_1": "3"}]),
        (",a\n0,x", {}, [{"": "0", "a": "x"}]),
        ("a,b", {}, []),
        ("", {}, []),
    ],
)
def test_csv_options(content, options, expected):
    assert extract(content, **options).json() == expected


def test_csv_rows_link_to_their_file_and_have_javascripts_key_order():
    ran = run_node("extractFromFile", [holding("b,2\nx,y\nx,y"), holding("a\n" + "z" * 200_000)])
    assert [(item.paired, list(item.json)) for item in ran.items()] == [
        (0, ["2", "b"]),
        (0, ["2", "b"]),
        (1, ["a"]),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('a,b\n"1\n1",2\n3', "Line 4 of the file has 1 field(s), but line 1 has 2"),
        ("Sales\n\na,b\n1,2", "fromLine"),
        ("Sales,,\n,,\na,b,c\n1,2,3", "fromLine"),
        ("Sales,\na,b\n1,2", "fromLine"),
        ('a,b\n1,"2\n3,4', "Line 2 of the file opens a quote"),
        ('a,b\n"1" x,2', "relaxQuotes"),
        (b"a\n1\n\xe9", "Line 3 of the file is not utf-8 text. Set the option 'encoding'"),
    ],
)
def test_a_broken_csv_file_is_an_error_that_names_the_cause(content, cause):
    assert cause in extract(content).error.message


def test_skipped_records_are_counted_and_told():
    content = 'a,b\n1\n"x"y,2\n3,4'
    ran = extract(content, skipRecordsWithErrors={"value": {"enabled": True}})
    assert ran.json() == [{"a": "3", "b": "4"}]
    assert "Left out 2 broken record(s). Line 2" in ran.warnings()[0]
    capped = {"value": {"enabled": True, "maxSkippedRecords": 1}}
    assert "More than 1" in extract(content, skipRecordsWithErrors=capped).error.message


@pytest.mark.parametrize(
    ("operation", "content", "options", "expected"),
    [
        ("text", "\ufeffé", {}, "é"),
        ("text", "\ufeffé", {"encoding": "utf8", "stripBOM": False}, "\ufeffé"),
        ("xml", b"<a>\x80</a>", {"encoding": "windows1252"}, "<a>€</a>"),
        ("binaryToPropery", b"\xff\x00", {}, "/wA="),
        ("fromJson", '\ufeff[{"a": 1}]', {}, [{"a": 1}]),
        ("fromJson", "", {}, {}),
    ],
)
def test_into_a_field(operation, content, options, expected):
    assert extract(content, operation, **options).json() == [{"data": expected}]


@pytest.mark.parametrize("name", _encodings.ENCODING.values)
def test_every_encoding_reads_what_it_writes(name):
    assert _encodings.decode(_encodings.encode("ab", name, mark=False), name) == "ab"


@pytest.mark.parametrize(
    ("keep", "fields", "files"),
    [
        (None, {"a": {"t": "x"}}, ["other"]),
        ("json", {"a": {"n": 1, "t": "x"}}, ["other"]),
        ("binary", {"a": {"t": "x"}}, ["data", "other"]),
        ("both", {"a": {"n": 1, "t": "x"}}, ["data", "other"]),
    ],
)
def test_keep_source(keep, fields, files):
    item = holding("x", a={"n": 1})
    item["binary"]["other"] = item["binary"]["data"]
    options = {"keepSource": keep}
    ran = run_node(
        "extractFromFile", [item], operation="text", destinationKey="a.t", options=options
    )
    assert (ran.json(), list(ran.items()[0].binary)) == ([fields], files)
    assert ran.json("Start") == [{"a": {"n": 1}}]


def test_json_has_javascripts_key_order():
    assert list(extract('[{"b": 1, "2": 1, "1": 1}]', "fromJson").json()[0]["data"][0]) == [*"12b"]


def test_json_nesting_is_limited():
    def nested(depth):
        return extract("[" * depth + "]" * depth, "fromJson")

    assert nested(200).status == "success"
    assert "more than 200 levels" in nested(201).error.message
    assert "more than 200 levels" in nested(100_000).error.message


def test_bad_files_fail_one_by_one():
    ran = continuing("extractFromFile", [holding("{"), {}, holding("1")], operation="fromJson")
    broken, missing, good = ran.json()
    assert "not valid JSON at line 1" in broken["error"]
    assert "no file named 'data'" in missing["error"]
    assert good == {"data": 1}


@pytest.mark.parametrize("operation", ["pdf", "html", "fromIcs", "ods", "rtf", "xls"])
def test_other_formats_are_refused_by_name(operation):
    with pytest.raises(WorkflowError, match=f"'{operation}' is not implemented"):
        extract("", operation)


def workbook(cells, dimension="A1:C4", padding=0):
    """One sheet, from a mapping such as `{"A1": "name"}`."""
    spec = "http://schemas.openxmlformats.org"
    main = f'xmlns="{spec}/spreadsheetml/2006/main"'
    rows = {}
    for place, value in cells.items():
        text = f't="inlineStr"><is><t>{value}</t></is>'
        body = text if isinstance(value, str) else f"><v>{value}</v>"
        rows.setdefault(place.lstrip("ABCDFX"), []).append(f'<c r="{place}" {body}</c>')
    data = "".join(f'<row r="{number}">{"".join(row)}</row>' for number, row in rows.items())
    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet.main+xml"
    parts = {
        "[Content_Types].xml": f'<Types xmlns="{spec}/package/2006/content-types">'
        f'<Override PartName="/xl/workbook.xml" ContentType="{kind}"/></Types>',
        "xl/workbook.xml": f'<workbook {main}><sheets><sheet name="S" sheetId="1"/></sheets>'
        "</workbook>",
        "xl/worksheets/sheet1.xml": f'<worksheet {main}><dimension ref="{dimension}"/>'
        f"<sheetData>{data}</sheetData></worksheet>",
        "padding.xml": bytes(padding),
    }
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return packed.getvalue()


CELLS = {"A1": "a", "B1": "a", "A2": 1, "B2": "x", "C2": 2.5, "A4": 3}
ROWS = [{"a": 1, "a_1": "x", "__EMPTY": 2.5}, {"a": 3}]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ROWS),
        ({"includeEmptyCells": True}, [ROWS[0], {"a": 3, "a_1": "", "__EMPTY": ""}]),
        ({"headerRow": False, "range": "2"}, [{"row": []}, {"row": [3]}]),
        ({"range": "B1:B2"}, [{"a": "x"}]),
        ({"range": "A:A"}, [{"a": 1}, {"a": 3}]),
    ],
)
def test_xlsx_options(broker_env, options, expected):
    assert extract(workbook(CELLS), "xlsx", **options).json() == expected


@pytest.mark.parametrize("dimension", ["A1:A1", "A1:XFD1048576"])
def test_a_sheet_that_misstates_its_size_is_read_in_full(broker_env, dimension):
    assert extract(workbook(CELLS, dimension), "xlsx").json() == ROWS


def test_a_long_sheet(broker_env):
    cells = {"A1": "n", **{f"A{n + 2}": f"{n:500}é" for n in range(2500)}}
    assert [row["n"] for row in extract(workbook(cells), "xlsx").json()] == [*cells.values()][1:]


def test_a_sparse_sheet_is_refused_unless_a_range_is_chosen(broker_env):
    sparse = workbook({**CELLS, "XFD1048576": 1})
    assert "more than 10,000,000 cells" in extract(sparse, "xlsx").error.message
    assert extract(sparse, "xlsx", range="A1:C4").json() == ROWS


def test_a_zip_bomb_is_refused():
    assert "128 MiB" in extract(workbook(CELLS, padding=2**27), "xlsx").error.message


def test_an_archive_that_understates_its_size_is_refused():
    true_size, false_size = (size.to_bytes(4, "little") for size in (1_234_567, 10))
    forged = workbook(CELLS, padding=1_234_567).replace(true_size, false_size)
    assert "not an xlsx workbook" in extract(forged, "xlsx").error.message


def test_xlsx_errors_name_the_cause(broker_env):
    assert "not an xlsx workbook" in extract(CLEAN, "xlsx").error.message
    assert "named 'T' (it has 'S')" in extract(workbook(CELLS), "xlsx", sheetName="T").error.message
    assert "range 'TOP ROW'" in extract(workbook(CELLS), "xlsx", range="TOP ROW").error.message
