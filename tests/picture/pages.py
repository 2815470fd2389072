"""Run workflows for their pictures, and read the pages."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import msgspec

from taskcell_engine.picture.page import render_page
from taskcell_engine.state import Execution
from tests.engine.flows import Flow, JumpingClock, above, numbers, tagged


def saved(flow, **options):
    """The workflow and its execution, read back from JSON as from a store."""
    # A browser's event loop may be running in this thread.
    with ThreadPoolExecutor(1) as pool:
        ran = pool.submit(flow.run, **{"clock": JumpingClock(), **options}).result()
    return flow.load(), msgspec.json.decode(msgspec.json.encode(ran.execution), type=Execution)


def html(flow, **options):
    return render_page(*saved(flow, **options))


def data_of(page):
    return json.loads(re.search(rb'type="application/json">(.*?)</script>', page)[1])


def at(x, y, **settings):
    return {"position": [x, y], **settings}


def branching():
    """Start (1 to 4), If (above 2), then High and Low, Merge, and Last, which sorts downwards."""
    flow = Flow(numbers(4)).add("If", "if", 2.2, settings=at(220, 0), **above(2))
    flow.add("Low", "set", 3.4, after=("If", 1), settings=at(440, 100), **tagged(low=1))
    flow.add("High", "set", 3.4, after=("If", 0), settings=at(440, -100), **tagged(high=1))
    flow.add("Merge", "merge", 3.2, after=["High", "Low"], settings=at(660, 0))
    fields = {"sortField": [{"fieldName": "n", "order": "descending"}]}
    return flow.add("Last", "sort", settings=at(880, 0), sortFieldsUi=fields)


def looping(count):
    flow = Flow(numbers(count)).add("Loop", "splitInBatches", 3)
    flow.add("Body", "noOp", after=("Loop", 1)).connect("Body", "Loop")
    return flow.add("Done", "noOp", after=("Loop", 0))


def counting(limit):
    """One item goes round until `n` is above the limit, so its trail passes every run."""
    flow = Flow([{"n": 0}]).add("Add", "set", 3.4, **tagged(n="={{ $runIndex }}"))
    flow.add("Enough", "if", 2.2, **above(limit - 2)).connect(("Enough", 1), "Add")
    return flow.add("Done", "noOp", after=("Enough", 0))


class OpenPage:
    """A page in the browser, in the terms of its reader."""

    def __init__(self, page, faults):
        self.page, self.faults = page, faults

    def texts(self, selector):
        return self.page.locator(selector).all_text_contents()

    def text(self, selector):
        return self.page.locator(selector).text_content()

    def card(self, name):
        return self.page.locator(".card").filter(has=self.page.get_by_text(name, exact=True))

    def choose(self, name, index=None):
        self.card(name).click()
        if index is not None:
            self.page.click(f"#item-{index}")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def tab_to(self, selector):
        for _ in range(20):
            self.press("Tab")
            if self.page.evaluate("s => document.activeElement.matches(s)", selector):
                return
        raise AssertionError(f"Tab never came to {selector}")

    @property
    def rows(self):
        script = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
        return self.page.locator("#items tr").evaluate_all(script)

    @property
    def lit(self):
        return set(self.texts(".card.lit .name"))

    @property
    def hops(self):
        return list(zip(self.texts("#hops .name"), self.texts("#hops small"), strict=True))
