"""What goes into the page."""

from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskcell_engine.items import Item, Link, Source
from taskcell_engine.lineage import Lineage
from taskcell_engine.picture.history import History
from taskcell_engine.picture.layout import CARD_HEIGHT, CARD_WIDTH, lay_out
from taskcell_engine.picture.page import render_page
from taskcell_engine.state import Failure
from taskcell_engine.workflow import Node
from tests.engine.flows import Flow, above, numbers, tagged
from tests.picture.pages import branching, data_of, html, looping, saved

LINKS = st.lists(st.builds(Link, st.integers(-1, 4), st.integers(0, 2)), max_size=5).map(tuple)


@given(st.lists(LINKS, max_size=8))
def test_spans_hold_exactly_the_links_that_lead_somewhere(pairings):
    flow = Flow(numbers(4)).add("A", "noOp").add("Merge", "merge", 3.2, after=["Start", "A"])
    workflow, execution = saved(flow)
    execution.data.last_run.data.main = [[Item({}, paired=links) for links in pairings]]
    spans = data_of(render_page(workflow, execution))["links"][0]["spans"]
    unpacked = {
        (first + (offset if count > 1 else 0), parent, start + offset)
        for first, count, parent, start, size in spans
        for offset in range(size)
    }
    assert unpacked == {
        (index, f"{link.input}.0", link.item)
        for index, links in enumerate(pairings)
        for link in links
        if link.input < 2 and 0 <= link.item < 4
    }


def test_a_trail_agrees_with_what_expressions_see():
    for flow, last in ((branching(), "Last"), (looping(5), "Done")):
        history, source = History(*saved(flow)), Source(last)
        for index, match in enumerate(Lineage(history.runs).ancestors(source, "Start")):
            *_, origin = history.trail({source: [index]})
            assert (origin.source, list(origin.parents)) == (Source("Start"), [match.paired.item])


def test_links_to_later_or_unknown_runs_end_the_trail():
    history = History(*saved(Flow().add("A", "noOp").add("B", "noOp")))
    links = tuple(Link(0, 0, source) for source in (Source("A"), Source("B"), Source("?", 9, 9)))
    history.runs["A"][0].data.main = [[Item({}, paired=links)]]
    assert [hop.source.node for hop in history.trail({Source("B"): [0]})] == ["B", "A"]
    assert "trail breaks" in history.dead_end(Source("A"))


@pytest.mark.parametrize("setting", ["continueRegularOutput", "continueErrorOutput"])
@pytest.mark.parametrize(
    ("value", "state", "warnings"),
    [("1", "success", []), ("x", "warning", ["1 item left with an error, and it went on."])],
)
def test_a_node_that_goes_on_past_failed_items_is_marked(setting, value, state, warnings):
    flow = Flow([{"n": "2"}, {"n": value}])
    flow.add("Set", "set", 3.4, settings={"onError": setting}, **tagged(m="={{ $json.n }}"))
    page = data_of(html(flow))
    assert (page["nodes"][1]["state"], page["runs"][1]["warnings"]) == (state, warnings)


def test_a_failed_run_and_its_item_are_never_left_out():
    workflow, execution = saved(looping(1_000))
    runs = execution.data.result_data.run_data
    runs["Body"][600].error = Failure(message="no")
    runs["Done"][0].error = Failure(message="no", item_index=777)
    held = data_of(render_page(workflow, execution))["runs"]
    assert [run["index"] for run in held if run["error"]] == [600, 0]
    assert 777 in [row["index"] for row in held[-2]["outputs"][0]["rows"]]


def test_long_logs_keep_both_ends_and_say_what_is_between():
    workflow, execution = saved(Flow())
    execution.data.last_run.logs = [str(n) for n in range(1_000)]
    logs = data_of(render_page(workflow, execution))["runs"][0]["logs"]
    assert (logs[0], logs[100], logs[-1]) == ("0", "… 800 lines left out …", "999")


def test_a_long_value_leaves_room_for_the_fields_after_it():
    picture = data_of(html(Flow([{"text": "x" * 1_000_000, "id": 7}])))
    [row] = picture["runs"][0]["outputs"][0]["rows"]
    assert row["cut"]
    assert row["fields"][0][1].endswith('x…"')
    assert row["fields"][1] == ["id", "7"]


def test_a_filter_counts_only_what_it_keeps():
    picture = data_of(html(Flow(numbers(5)).add("Filter", "filter", 2.2, **above(4))))
    assert picture["nodes"][1]["items"] == 1
    outputs = picture["runs"][1]["outputs"]
    assert [(port["label"], port["count"]) for port in outputs] == [("", 1), ("dropped", 4)]


COORDINATE = st.integers(-300, 300) | st.floats()


@given(st.lists(st.tuples(COORDINATE, COORDINATE), max_size=12))
def test_no_card_covers_another(positions):
    corners = lay_out(Node(name=str(n), type="", position=p) for n, p in enumerate(positions))
    for (x1, y1), (x2, y2) in combinations(corners.values(), 2):
        assert abs(x1 - x2) >= CARD_WIDTH or abs(y1 - y2) >= CARD_HEIGHT
