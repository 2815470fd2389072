"""Templates whose results were recorded from n8n 2.41.1, for the one item in `input.json`.

A line's `n8n` is `{"value": ...}`, `"undefined"` or `"fails"`. Where docs/differences.md says
that we differ, `taskcell` has our result.
"""

import json
from pathlib import Path

import pytest

from taskcell_engine.expressions import ExpressionError, js

RECORDED = Path(__file__).parent / "recorded"
ITEM = json.loads((RECORDED / "input.json").read_text())


def outcome(parameters, key):
    try:
        value = parameters.get(key, 0)["value"]
    except ExpressionError:
        return "fails"
    return "undefined" if value is js.UNDEFINED else {"value": js.to_json(value)}


def quoted(template):
    """The same template, as a string that a script can pass to `$evaluateExpression`."""
    return json.dumps(template[1:]).replace("}", r"\u007d")


@pytest.mark.parametrize("route", ["parameter", "$evaluateExpression"])
@pytest.mark.parametrize("file", sorted(RECORDED.glob("*.jsonl")), ids=lambda file: file.stem)
def test_results_match_n8n(bench, file, route):
    cases = [json.loads(line) for line in file.read_text().splitlines()]
    templates = [case["template"] for case in cases]
    if route == "$evaluateExpression":
        templates = ["={{ $evaluateExpression(" + quoted(each) + ") }}" for each in templates]
    bench.load([ITEM], timezone="Asia/Seoul" if file.stem == "seoul" else "UTC")

    parameters = bench.evaluate({"cases": [{"value": template} for template in templates]})

    # Comparing text makes key order count, and tells true from 1.
    results = [js.stringify(outcome(parameters, ("cases", at))) for at in range(len(cases))]
    wrong = {
        case["template"]: result
        for case, result in zip(cases, results, strict=True)
        if result != js.stringify(case.get("taskcell", case["n8n"]))
    }
    assert wrong == {}
