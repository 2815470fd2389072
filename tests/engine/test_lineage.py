"""`$('Node').item`: the way back from an item to the one it came from."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskcell_engine.items import Item, Link, Source
from taskcell_engine.lineage import Lineage
from taskcell_engine.state import Ports, RunRecord
from tests.engine.flows import Flow, above, numbers, tagged


def look_back(flow, node="Start", **options):
    return flow.add(
        "Back", "set", 3.4, **options, **tagged(was=f"={{{{ $('{node}').item.json.n }}}}")
    )


def origins(ran):
    return [json["was"] for json in ran.json("Back")]


def pinned(items):
    flow = Flow(numbers(3)).add("Maker", "noOp")
    flow.document["pinData"]["Maker"] = items
    return flow


def test_through_a_branch_and_a_merge():
    flow = Flow(numbers(4)).add("If", "if", 2.2, **above(2))
    flow.add("Merge", "merge", 3.2, after=["If", ("If", 1)])
    assert origins(look_back(flow).run()) == [3, 4, 1, 2]


def test_through_a_loop_to_before_it_and_into_its_body():
    flow = Flow(numbers(5)).add("Loop", "splitInBatches", 3, batchSize=2)
    flow.add("Body", "noOp", after=("Loop", 1)).connect("Body", "Loop")
    assert origins(look_back(flow, "Body", after="Loop").run()) == [1, 2, 3, 4, 5]
    flow.document["nodes"][-1]["parameters"] = tagged(was="={{ $('Start').item.json.n }}")
    assert origins(flow.run()) == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(("count", "expected"), [(1, [1]), (3, [1, 2, 3])])
def test_unlinked_items_are_matched_by_position_where_the_counts_allow(count, expected):
    assert origins(look_back(pinned([{}] * count)).run()) == expected


def test_a_broken_chain_names_the_node_and_the_remedy():
    error = look_back(pinned([{}, {}]).add("Later", "noOp")).run().error
    assert "'Maker' did not say which input item" in error.message
    assert "pairedItem" in error.message


def test_an_ambiguous_chain_names_the_node_that_combined_the_items():
    error = look_back(pinned([{"json": {}, "pairedItem": [0, 1]}]).add("Later", "noOp")).run().error
    assert "'Maker' made one item out of several" in error.message
    assert "$('Start').first()" in error.message


def test_several_links_to_one_ancestor_are_not_ambiguous():
    flow = pinned([{"json": {}, "pairedItem": 1}] * 2).add("Join", "noOp")
    flow.document["pinData"]["Join"] = [{"json": {}, "pairedItem": [0, 1]}]
    assert origins(look_back(flow).run()) == [2]


def test_an_item_from_another_branch_gives_null_and_a_warning():
    flow = Flow(numbers(1)).add("A", "noOp").add("B", "noOp", after="Start")
    ran = look_back(flow.add("Merge", "merge", 3.2, after=["A", "B"]), "A").run()
    assert origins(ran) == [1, None]
    assert "does not pass through" in ran.warnings()[0]


def test_a_node_that_does_not_lead_here_is_an_error():
    flow = look_back(Flow(numbers(1)).add("Side", "noOp"), "Side", after="Start")
    assert "No connection leads from 'Side' to 'Back'" in flow.run().error.message


def test_a_link_that_points_at_itself_ends():
    link = {"item": 0, "sourceOverwrite": {"previousNode": "Maker"}}
    ran = look_back(pinned([{"json": {}, "pairedItem": link}])).run()
    assert origins(ran) == [None]


class CountingRuns(list):
    reads = 0

    def __getitem__(self, index):
        self.reads += 1
        return super().__getitem__(index)


def record(number, items, source=None):
    return RunRecord(execution_index=number, source=[source], data=Ports(main=[items]))


def test_a_long_loop_is_traced_in_linear_time_and_without_recursion():
    count = 5000
    sources = [Source("Start"), *(Source("Body", 0, run) for run in range(count))]
    body = CountingRuns(record(n + 1, [Item({}, paired=0)], sources[n]) for n in range(count))
    lineage = Lineage({"Start": [record(0, [Item({"n": 1})])], "Body": body})
    for source in reversed(sources):
        assert lineage.ancestors(source, "Start")[0].json == {"n": 1}
    assert body.reads < 10 * count


LAYER = st.lists(st.lists(st.integers(0, 3), max_size=3), min_size=4, max_size=4)


@given(st.lists(LAYER, min_size=1, max_size=5))
def test_any_ancestry_agrees_with_following_every_link(layers):
    runs = {"0": [record(0, [Item({"n": n}) for n in range(4)])]}
    expected = [{n} for n in range(4)]
    for depth, layer in enumerate(layers, 1):
        items = [Item({}, paired=tuple(map(Link, links))) for links in layer]
        runs[str(depth)] = [record(depth, items, Source(str(depth - 1)))]
        reached = [set().union(*(expected[link] for link in links)) for links in layer]
        expected = [found if len(found) == 1 else set() for found in reached]
    matches = Lineage(runs).ancestors(Source(str(len(layers))), "0")
    assert [{m.json["n"]} if isinstance(m, Item) else set() for m in matches] == expected
