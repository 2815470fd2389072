"""An item's trail in the terminal."""

import pytest

from taskcell_cli.trace import print_trace
from taskcell_engine.errors import WorkflowError
from tests.engine.flows import Flow, above, numbers
from tests.picture.pages import branching, counting, looping, saved


@pytest.fixture
def trace(capsys):
    def lines(flow, *arguments, **options):
        print_trace(*saved(flow), *arguments, **options)
        return capsys.readouterr().out.splitlines()

    return lines


def test_it_goes_back_to_the_trigger(trace):
    assert trace(branching(), "Merge", 3) == [
        "● 'Merge'",
        '    item 3  {"n": 2, "low": 1}',
        "↑ 'Low'",
        '    item 1  {"n": 2, "low": 1}',
        "↑ 'If', false",
        '    item 1  {"n": 2}',
        "↑ 'Start'",
        '    item 1  {"n": 2}',
        "    The execution started here.",
    ]


def test_a_run_and_an_output_can_be_chosen(trace):
    assert trace(looping(3), "Loop", 0)[0] == "● 'Loop', run 4 of 4, done"
    assert trace(looping(3), "Loop", 0, run=2)[:2] == [
        "● 'Loop', run 2 of 4, loop",
        '    item 0  {"n": 2}',
    ]
    assert trace(branching(), "If", 0, output=1)[1] == '    item 0  {"n": 1}'


def test_many_parents_are_counted(trace):
    flow = Flow(numbers(1_000)).add("All", "aggregate", aggregate="aggregateAllItemData")
    lines = trace(flow, "All", 0)
    assert lines[1].endswith("…")
    assert lines[-2] == "    and 995 more, up to item 999"


def test_a_deep_trail_is_printed_whole(trace):
    assert sum(line.startswith("↑") for line in trace(counting(1_000), "Done", 0)) == 2_001


def test_users_text_cannot_drive_the_terminal(trace):
    lines = trace(
        Flow([{"a": "\x1b[2J\x9b\u202e"}]).add("x\x1b]0;\n↑ y", "noOp"), "x\x1b]0;\n↑ y", 0
    )
    assert len(lines) == 5
    assert all(line.isprintable() for line in lines)


@pytest.mark.parametrize(
    ("node", "index", "options", "message"),
    [
        ("Strat", 0, {}, "Did you mean 'Start'"),
        ("Never", 0, {}, "'Never' did not run. No items reached it"),
        ("Start", 2, {}, "no item 2: 'Start' has 2 items, counted from 0"),
        ("Start", -1, {}, "no item -1"),
        ("Start", 0, {"run": 0}, "no run 0: 'Start' has 1 run, counted from 1"),
        ("If", 0, {"output": 2}, "no output 2: 'If' has 2 outputs"),
    ],
)
def test_a_missing_item_is_named(trace, node, index, options, message):
    flow = Flow(numbers(2)).add("If", "if", 2.2, **above(5)).add("Never", "noOp")
    with pytest.raises(WorkflowError, match=message):
        trace(flow, node, index, **options)
