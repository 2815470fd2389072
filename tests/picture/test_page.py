"""The page in Chromium."""

from itertools import combinations

import pytest

from taskcell_engine.items import Item
from taskcell_engine.picture import links
from taskcell_engine.picture.page import render_page
from tests.ai.agents import AiFlow
from tests.ai.provider import Provider
from tests.engine.flows import Flow, above, numbers
from tests.picture.pages import at, branching, counting, html, looping, saved

HOSTILE = "</script><!--<script><img src=x onerror=alert(1)>$data ${style} &amp; \"'\u2028"


def test_the_graph_shows_positions_order_and_counts(open_page):
    view = open_page(html(branching()))
    assert view.texts("#steps .name") == ["Start", "If", "High", "Low", "Merge", "Last"]
    assert view.card("Low").locator(".step").text_content() == "4"
    assert "2 items" in view.card("Low").text_content()
    start, high, low = (view.card(name).bounding_box() for name in ("Start", "High", "Low"))
    assert high["y"] < start["y"] < low["y"]
    assert start["x"] < high["x"] == low["x"]
    assert view.text("#left-out") == "This page holds every run and every item."
    view.choose("Low")
    assert "after 'High', which is higher on the canvas" in view.text(".why")


def test_an_item_lights_its_ancestors_and_no_others(open_page):
    view = open_page(html(branching()))
    view.choose("Last", 2)
    assert view.lit == {"Start", "If", "Low", "Merge", "Last"}
    assert view.page.locator(".wire.lit").count() == 4
    assert view.hops == [
        ("Last", "item 2"),
        ("Merge", "item 3"),
        ("Low", "item 1"),
        ("If", "false · item 1"),
        ("Start", "item 1"),
    ]
    view.choose("If")
    assert view.rows == [["#", "n"], ["0", "1"], ["1", "2"]]
    assert view.texts("tr.lit td") == ["2"]
    view.press("Escape")
    assert (view.lit, view.hops, view.texts("tr.lit")) == (set(), [], [])


def test_all_of_it_works_by_keyboard(open_page):
    view = open_page(html(branching()))
    view.page.focus("#theme")
    view.tab_to(".card")
    view.press("ArrowLeft", "ArrowLeft", "ArrowUp", "Enter")
    assert view.text("#detail h2") == "High"
    view.tab_to("#steps button")
    view.press("ArrowDown", "ArrowDown", "Enter")
    assert view.text("#detail h2") == "Merge"
    view.tab_to("#JSON")
    view.press("Enter")
    assert view.rows[1] == ["0", '{\n  "n": 3,\n  "high": 1\n}']
    view.tab_to("tr")
    view.press("End", "Enter")
    assert view.lit == {"Start", "If", "Low", "Merge"}
    view.tab_to("#hops button")
    view.press("End", "Enter")
    assert (view.text("#detail h2"), view.texts("tr.lit th")) == ("Start", ["1"])
    width = view.card("If").bounding_box()["width"]
    view.press("+")
    assert view.card("If").bounding_box()["width"] > width


def test_it_follows_the_system_theme_and_the_button(open_page):
    page = open_page(html(branching())).page
    is_white = "getComputedStyle(document.body).backgroundColor === 'rgb(255, 255, 255)'"
    assert page.evaluate(is_white)
    page.emulate_media(color_scheme="dark")
    page.wait_for_selector("#theme[aria-pressed=true]")
    assert not page.evaluate(is_white)
    page.click("#theme")
    assert page.evaluate(is_white)


def test_a_failure_opens_with_its_tries_logs_usage_and_item(open_page, broker_env):
    code = (
        "print('saw', _item['json']['n'])\nassert _item['json']['n'] < 3, 'too big'\nreturn _item"
    )
    script = {"mode": "runOnceForEachItem", "language": "pythonNative", "pythonCode": code}
    flow = Flow(numbers(4)).add("Code", "code", 2, settings={"retryOnFail": True}, **script)
    view = open_page(html(flow.add("After", "noOp")))
    assert "Code: too big" in view.text("#failure")
    assert "3 tries · 3 cell tasks" in view.text("#detail .heading")
    assert " 0 MiB" not in view.text("#detail .heading")
    tries, log = view.texts("#story pre")
    assert (tries.count("too big"), log.count("saw 3")) == (2, 3)
    assert view.texts("tr.culprit td") == ["3"]
    view.choose("After")
    assert view.text(".why") == "Its turn never came. The execution stopped when 'Code' failed."


def test_users_text_stays_text(open_page):
    flow = Flow([{HOSTILE: HOSTILE, "__proto__": 2**63 - 1, "list": [HOSTILE]}])
    flow.add(HOSTILE, "stopAndError", errorMessage=HOSTILE).document["name"] = HOSTILE
    workflow, execution = saved(flow)
    execution.data.last_run.logs.append(HOSTILE + "\ud800")
    view = open_page(render_page(workflow, execution))
    view.page.click("#item-0")
    assert view.rows[0] == ["#", HOSTILE, "__proto__", "list"]
    assert view.rows[1][1:3] == [HOSTILE, "9223372036854775807"]
    for part in ("h1", "#failure", "#detail h2", "#story pre", "#hops", "#steps", "#canvas"):
        assert HOSTILE in view.text(part)
    assert view.page.locator("img, script").count() == 2


def test_users_text_cannot_turn_round_what_follows_it(open_page):
    flow = Flow([{"a\u202e": "b\u2067"}]).add("A\u202e", "stopAndError", errorMessage="no\u202e")
    view = open_page(html(flow))
    view.page.click("#item-0")
    assert view.rows == [["#", r"a\u202e"], ["0", r"b\u2067"]]
    assert view.text("#failure").startswith(r"A\u202e: no\u202e")
    assert not {"\u202e", "\u2067"} & set(view.page.inner_text("body"))


def test_an_item_without_fields_is_shown_as_it_is(open_page):
    workflow, execution = saved(Flow())
    execution.data.last_run.data.main = [[*map(Item, ([1], "a", None, {}, {"data": 2}))]]
    view = open_page(render_page(workflow, execution))
    assert [row[1] for row in view.rows] == ["(value)", "[1]", "a", "null", "{}", ""]
    view.page.click("#JSON")
    shown = ["".join(row[1].split()) for row in view.rows[1:]]
    assert shown == ["[1]", '"a"', "null", "{}", '{"data":2}']
    view.page.click("#item-0")
    assert view.text("#hops code") == "[1]"


def test_wires_bear_their_outputs_names_and_crossing_ones_hide_no_label(open_page):
    rules = [{**above(2), "renameOutput": True, "outputKey": "big"}, above(1)]
    switch = {"rules": {"values": rules}, "options": {"fallbackOutput": "extra"}}
    flow = Flow(numbers(4)).add("Route", "switch", 3.2, settings=at(220, 0), **switch)
    for n in range(3):
        flow.add(f"A{n}", "noOp", after=("Route", n), settings=at(440, 200 * n))
        flow.add(f"B{n}", "noOp", settings=at(660, 400 - 200 * n))
    view = open_page(html(flow))
    assert {"big", "output 1", "fallback"} < set(view.texts(".wire text"))
    boxes = [label.bounding_box() for label in view.page.locator(".wire text:last-child").all()]
    assert all(abs(a["x"] - b["x"]) + abs(a["y"] - b["y"]) > 8 for a, b in combinations(boxes, 2))


def test_a_wait_says_until_when_and_has_sent_nothing_on(open_page):
    flow = Flow(numbers(2)).add("Wait", "wait", 1.1, amount=400, unit="days").add("After", "noOp")
    view = open_page(html(flow))
    assert view.text("#status").startswith("waiting until")
    assert "2031" in view.text("#status")
    assert view.texts(".wire text") == ["2", "0"]


def test_the_policy_refuses_markup_styles_and_fetches(open_page):
    view = open_page(html(Flow()))
    refusals = view.page.evaluate("""async () => {
      const seen = [];
      document.addEventListener("securitypolicyviolation", (e) => seen.push(e.effectiveDirective));
      try { document.body.innerHTML = "<b></b>"; } catch {}
      document.body.setAttribute("style", "display: none");
      await fetch("data:,").catch(() => {});
      for (let n = 0; n < 100 && seen.length < 3; n++) await new Promise(requestAnimationFrame);
      return seen;
    }""")
    assert set(refusals) == {"require-trusted-types-for", "style-src-attr", "connect-src"}
    view.faults.clear()


def test_100_000_items_make_a_small_page_with_exact_ancestry(open_page):
    flow = Flow(numbers(100_000)).add("All", "aggregate", aggregate="aggregateAllItemData")
    flow.add("Tail", "limit", after="Start", maxItems=1, keep="lastItems")
    page = html(flow)
    assert len(page) < 300_000
    view = open_page(page)
    assert "of 100,002 items" in view.text("#left-out")
    view.choose("All", 0)
    assert view.hops == [("All", "item 0"), ("Start", "100,000 items")]
    assert "Long values are cut" in view.text(".left-out")
    view.choose("Tail", 0)
    view.choose("Start")
    assert view.text(".left-out") == "This page holds 251 of 100,000 items here."
    assert view.texts("tr.lit > *") == ["99999", "100000"]


def test_thousands_of_loop_runs_make_a_small_page(open_page):
    page = html(looping(2_000))
    assert len(page) < 500_000
    view = open_page(page)
    assert "of 4,003 runs" in view.text("#left-out")
    gaps = sum(int(gap.split()[0].replace(",", "")) for gap in view.texts("#steps .gap"))
    assert gaps + len(view.texts("#steps button")) == 4_003
    view.choose("Done", 70)
    assert view.hops[2:] == [
        ("Body", "run 71 · item 0"),
        ("Loop", "run 71 · loop · item 0"),
        ("Start", "item 70"),
    ]
    view.choose("Body")
    view.page.select_option("#run", label="Run 2,000 of 2,000")
    assert view.rows[1] == ["0", "2000"]


@pytest.mark.parametrize(
    ("room", "summary"), [(links.MAX_SPANS, "2,001 ancestors in 3 nodes."), (900, "At least")]
)
def test_a_deep_trail_reaches_the_trigger_or_says_so(open_page, monkeypatch, room, summary):
    monkeypatch.setattr(links, "MAX_SPANS", room)
    view = open_page(html(counting(1_000)))
    view.choose("Done", 0)
    assert view.text("#trail-summary").startswith(summary)
    assert ("Start" in view.lit) == (summary != "At least")


def test_sub_nodes_show_what_they_were_asked_and_answered(open_page, broker_env):
    with Provider() as provider:
        flow = AiFlow(provider, [[("Double", {"input": "21"})], "It is 42"]).agent()
        page = html(flow.code("Double", "return `${query * 2}`").code("Spare", "return ''"))
    view = open_page(page)
    assert view.page.locator(".wire.attachment").count() == 3
    assert "not called" in view.card("Spare").text_content()
    view.choose("Double", 0)
    assert (view.text(".why"), view.rows[1][1]) == ("'AI' called it.", "42")
    assert "1 cell task" in view.text("#detail .heading")
    assert "an answer to 'AI'" in view.text("#hops")
    view.page.click("#port-0")
    assert "21" in view.rows[1][1]
