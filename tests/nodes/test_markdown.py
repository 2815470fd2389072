import pytest

from taskcell_engine.errors import WorkflowError
from tests.engine.flows import run_node
from tests.nodes.files import continuing, holding

pytestmark = pytest.mark.usefixtures("broker_env")

TEXT = "={{ $json.t }}"


def to_html(items, **parameters):
    return run_node("markdown", items, mode="markdownToHtml", markdown=TEXT, **parameters)


@pytest.mark.parametrize(
    ("markdown", "options", "expected"),
    [
        ("# Hi there\n*a*", {}, '<h1 id="hithere">Hi there</h1>\n<p><em>a</em></p>'),
        ("# Hi", {"noHeaderId": True, "headerLevelStart": 2}, "<h2>Hi</h2>"),
        ("~~a~~ :+1:", {"strikethrough": True, "emoji": True}, "<p><del>a</del> 👍</p>"),
        (None, {}, None),
    ],
)
def test_to_html(markdown, options, expected):
    assert to_html([{"t": markdown}], options=options).json() == [{"t": markdown, "data": expected}]


def test_options_follow_the_item_and_no_state_carries_over():
    items = [{"t": "# A", "level": level} for level in (1, 1, 3)]
    ran = to_html(items, options={"headerLevelStart": "={{ $json.level }}"})
    assert [item["data"] for item in ran.json()] == [f'<h{n} id="a">A</h{n}>' for n in (1, 1, 3)]


def test_the_result_joins_a_copy_of_the_fields_and_files_are_dropped():
    ran = to_html([holding("x", t="a", out={"n": 1})], destinationKey="out.html")
    assert ran.json() == [{"t": "a", "out": {"n": 1, "html": "<p>a</p>"}}]
    assert ran.items()[0].binary is None
    assert ran.json("Start")[0]["out"] == {"n": 1}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "# T\n\n* _a\\_b_"),
        ({"bulletMarker": "-", "emDelimiter": "*"}, "# T\n\n- *a\\_b*"),
        ({"ignore": "img, em"}, "# T"),
        ({"textReplace": {"values": [{"pattern": "T", "replacement": "U"}]}}, "# U\n\n* _a\\_b_"),
        ({"globalEscape": {"value": {"pattern": "b"}}}, "# T\n\n* _a_"),
    ],
)
def test_to_markdown(options, expected):
    page = "<h1>T</h1><ul><li><em>a_b</em></li></ul>"
    assert run_node("markdown", [{}], html=page, options=options).json() == [{"data": expected}]


def test_bad_items_fail_one_by_one():
    deep = "<div>" * 100_000
    number, nested, good = continuing(
        "markdown", [{"t": 5}, {"t": deep}, {"t": "a"}], html=TEXT
    ).json()
    assert "not text" in number["error"]
    assert "more than 256 levels" in nested["error"]
    assert good["data"] == "a"


def test_an_unknown_option_is_refused_by_name():
    with pytest.raises(WorkflowError, match=r"options\.extensions"):
        to_html([{}], options={"extensions": ["x"]})


def test_markdown_that_keeps_the_library_busy_is_stopped_early():
    error = to_html([{"t": "[a](" * 3000}]).error
    assert "CPU" in error.message
    assert "2 s" in error.message
