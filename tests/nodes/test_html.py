import pytest

from taskcell_engine.errors import WorkflowError
from tests.engine.flows import run_node
from tests.nodes.files import continuing, holding

PAGE = """<h1> Hello\n<b>you</b> </h1><p>a <a href="/x?a&amp;b">link</a><p>b
<table><tr><td>1</table><input value=v>"""


def extract(items, version=1.2, options=None, source=None, **field):
    values = {"values": [{"key": "k", **field}]}
    parameters = {"extractionValues": values, "options": options or {}, **(source or {})}
    return run_node("html", items, version, operation="extractHtmlContent", **parameters)


def table(items, **options):
    return run_node("html", items, 1.2, operation="convertToHtmlTable", options=options)


@pytest.mark.parametrize(
    ("version", "field", "expected"),
    [
        (1, {"cssSelector": "h1"}, " Hello\nyou "),
        (1, {"cssSelector": "h1", "options": {"trimValues": True}}, "Hello\nyou"),
        (1, {"cssSelector": "h1", "options": {"cleanUpText": True}}, "Helloyou"),
        (1.1, {"cssSelector": "h1 b, a"}, "youlink"),
        (1.2, {"cssSelector": "p"}, "a link [/x?a&b]"),
        (1.2, {"cssSelector": "p", "skipSelectors": "img, a"}, "a"),
        (1.2, {"cssSelector": "b, a", "returnArray": True}, ["you", "link"]),
        (1.2, {"cssSelector": ".none"}, ""),
        (1.2, {"cssSelector": "tbody", "returnValue": "html"}, "<tr><td>1</td></tr>"),
        (1.2, {"cssSelector": "a", "returnValue": "attribute", "attribute": "href"}, "/x?a&b"),
        (1.2, {"cssSelector": "input", "returnValue": "value"}, "v"),
    ],
)
def test_extraction(broker_env, version, field, expected):
    assert extract([{"data": PAGE}], version, **field).json() == [{"k": expected}]


def test_where_the_pages_come_from(broker_env):
    ran = extract([{"data": ["<b>1</b>", ""]}, {"data": "<b>2</b>"}], 1, cssSelector="b")
    assert [(item.json, item.paired) for item in ran.items()] == [
        ({"k": "1"}, 0),
        ({}, 0),
        ({"k": "2"}, 1),
    ]
    ran = extract([holding("<b>é</b>")], source={"sourceData": "binary"}, cssSelector="b")
    assert ran.json() == [{"k": "é"}]
    nested = {"items": [{"a": {"b": "<b>1</b>"}}], "source": {"dataPropertyName": "a.b"}}
    assert extract(version=1.1, cssSelector="b", **nested).json() == [{"k": "1"}]
    assert "no field named 'a.b'" in extract(version=1, cssSelector="b", **nested).error.message


def test_nesting_is_limited(broker_env):
    assert extract([{"data": "<div>" * 254 + "x"}], cssSelector="div").json() == [{"k": "x"}]
    ran = extract([{"data": "<p>x" * 1000}, {"data": "<div>" * 100_000}], cssSelector="p")
    assert "more than 256 levels" in ran.error.message
    assert ran.error.item_index == 1


@pytest.mark.parametrize("prefix", ["", "="])
def test_template(prefix):
    template = prefix + "a { b {} }} {{ $json.a }}|{{$json.b}}|{{ $json.c }} {{"
    ran = run_node(
        "html", [{"a": "<b>$&</b>", "b": None}, {"a": "{{ 1 }}", "c": [1, 2]}], html=template
    )
    assert ran.json() == [
        {"html": "a { b {} }} <b>$&</b>|null|undefined {{"},
        {"html": "a { b {} }} {{ 1 }}|undefined|1,2 {{"},
    ]


def test_template_with_javascript(broker_env):
    template = "<ul>{{ $json.a.map(n => `<li>${n}`).join('') }}</ul>"
    assert run_node("html", [{"a": [1, 2]}], html=template).json() == [
        {"html": "<ul><li>1<li>2</ul>"}
    ]
    assert "error" in continuing("html", [{}], html="{{ 1 + }}").json()[0]


def test_the_editors_sample_page_is_refused():
    with pytest.raises(WorkflowError, match="'html' is not set"):
        run_node("html", [{}])


def test_table():
    items = [{"first_name": "R&D", "ok": True}, {"ok": False, "n": 1.5}]
    options = {"caption": "<i>C</i>", "tableAttributes": "id=t", "rowAttributes": "={{ $json.ok }}"}
    ran = table(items, capitalize=True, customStyling=True, **options)
    assert ran.json()[0]["table"] == (
        "<table  id=t><caption><i>C</i></caption>"
        "<thead  ><tr><th>First Name</th><th>Ok</th><th>N</th></tr></thead><tbody>"
        '<tr  true><td  >R&D</td><td  ><input type="checkbox" checked="checked"/></td>'
        "<td  >undefined</td></tr>"
        '<tr  ><td  >undefined</td><td  ><input type="checkbox" /></td><td  >1.5</td></tr>'
        "</tbody></table>"
    )
    assert ran.items()[0].paired == (0, 1)
    assert table(items).json()[0]["table"].startswith("<table style='border-spacing:0;")


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("</td><script>", "&lt;/td&gt;&lt;script&gt;"),
        ("<!--", "&lt;!--"),
        ("&lt;b&copy", "&amp;lt;b&amp;copy"),
        ("1 < 2", "1 < 2"),
    ],
)
def test_text_in_a_table_stays_text(text, written):
    ran = table([{text: [text], "c": text}], caption="={{ $json.c }}", customStyling=True)
    page = ran.json()[0]["table"]
    assert f"<caption>{written}</caption>" in page
    assert f"<th>{written}</th>" in page
    assert page.count(f"<td  >{written}</td>") == 2
