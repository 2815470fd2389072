"""The engine's own answers must be those of a real cell."""

import json
import math

from hypothesis import given, settings
from hypothesis import strategies as st

from taskcell_engine.expressions import js
from taskcell_engine.expressions.cell import evaluate_in_cell
from taskcell_engine.expressions.direct import evaluate_directly
from taskcell_engine.expressions.scope import Scope
from taskcell_engine.expressions.templates import split

in_real_cells = settings(max_examples=15)

TEXTS = ["", " ", "a", "b", "B", "0", "1", "-1", " 12 ", "1e3", "0x1f", "0b2", "1_0", "Infinity"]
TEXTS += [
    "inf",
    "nan",
    ".5",
    "5.",
    "+1",
    "null",
    "true",
    "\ufeff1",
    "\x1c1",
    "\u0661",
    "😀",
    "\uff5e",
]
NUMBERS = [0, 1, -1, 2, 0.1, -0.0, 1.5, 1e21, 1e-7, 1e308, 5e-324, 2**53 + 1, 10**25, 123456.789]
PRIMITIVES = [None, True, False, *TEXTS, *NUMBERS]
BINARY = ["+", "-", "*", "/", "%", "==", "!=", "===", "!==", "<", "<=", ">", ">=", "&&", "||", "??"]

scalars = st.sampled_from(PRIMITIVES) | st.floats(allow_nan=False, allow_infinity=False)
keys = st.sampled_from(["a", "b", "0", "length", "é"])
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=6,
)
roots = st.sampled_from(
    [
        "$json",
        "$input.item.json",
        "$input.last().json",
        "$input.all()[1].json",
        "$node.Start.json",
        "$('Start').item.json",
        "$('Start').first()?.json",
        "$('Start').all()[$itemIndex].json",
        "$('Later').first().json",
        "$('Nope').item.json",
        "$node['Nope'].json",
        "$vars",
        "$extra",
    ]
)
steps = st.sampled_from(
    [".a", ".b", "?.a", "?.b", "[0]", "?.[1]", "['é']", ".é", ".length", "[$json.b]", ".valueOf"]
)
paths = st.builds(lambda root, rest: root + "".join(rest), roots, st.lists(steps, max_size=3))
atoms = (
    paths
    | st.sampled_from(["$json.a", "$json.b"])
    | st.sampled_from([json.dumps(each, ensure_ascii=False) for each in PRIMITIVES])
    | st.sampled_from(
        ["undefined", "[]", "{}", "$itemIndex", "$runIndex", "$workflow.name", "$mode"]
    )
    | st.sampled_from(["$prevNode.name", "$execution.mode", "$input.all().length", r"'\'\n'"])
)
expressions = st.recursive(
    atoms,
    lambda inner: (
        st.builds("{} {} {}".format, inner, st.sampled_from(BINARY), inner)
        | st.builds("{}{}".format, st.sampled_from(["!", "-", "+", "typeof "]), inner)
        | st.builds("{} ? {} : {}".format, inner, inner, inner)
        | st.builds("({})".format, inner)
    ),
    max_leaves=5,
)
templates = st.builds("={{{{ {} }}}}".format, expressions) | st.builds(
    "=<{{{{ {} }}}}{{{{ {} }}}}".format, expressions, expressions
)


def observed(column):
    return [
        "fails" if row in column.failures else (exactly(value), row in column.warnings)
        for row, value in enumerate(column.values)
    ]


def exactly(value):
    return js.type_of(value), js.stringify(value) if js.is_object(value) else js.to_string(value)


def compare_routes(bench, sources):
    """Asserts that the routes agree, and returns how many templates the engine answered."""
    view, variables = bench.view, {"$extra": {"a": [1]}}
    indexes = range(len(view.items))
    parts = [split(source) for source in sources]
    in_cell = bench.run(evaluate_in_cell(parts, view.items, view, variables, indexes))
    answered = 0
    for source, template, expected in zip(sources, parts, in_cell, strict=True):
        if column := evaluate_directly(template, Scope(view.items, view, variables), indexes):
            assert observed(column) == observed(expected), source
            answered += 1
    return answered


def test_every_operator_on_every_pair_of_primitives(bench):
    operands = [{}, *({"value": each} for each in PRIMITIVES)]
    bench.load([{"a": a, "b": b} for a in operands for b in operands])
    sources = [f"={{{{ $json.a.value {symbol} $json.b.value }}}}" for symbol in BINARY]
    sources += [f"={{{{ {symbol} $json.a.value }}}}" for symbol in ("!", "-", "+", "typeof")]
    sources += ["={{ 1 / ($json.a.value * $json.b.value) }}", "=<{{ $json.a.value }}>"]

    assert compare_routes(bench, sources) == len(sources)


@in_real_cells
@given(
    items=st.lists(st.fixed_dictionaries({"a": values, "b": scalars}), min_size=2, max_size=3),
    sources=st.lists(templates, min_size=30, max_size=30),
)
def test_random_templates(bench, items, sources):
    assert compare_routes(bench.load(items), [*sources, "=a {{ $json.a }}"]) > 0


@in_real_cells
@given(
    st.lists(
        st.lists(
            st.sampled_from(
                [*BINARY, *"()[]{}.?:!'\" \n015e", "?.", "$json", "a", "null", "typeof"]
            ),
            max_size=6,
        ).map("".join),
        min_size=40,
        max_size=40,
    )
)
def test_the_engine_accepts_no_syntax_that_javascript_refuses(bench, blocks):
    sources = ["={{ " + block + " }}" for block in [*blocks, "1"]]
    assert compare_routes(bench.load([{"a": 1}]), sources) > 0


@in_real_cells
@given(st.lists(st.text(alphabet="{}\\1 ", max_size=14), min_size=30, max_size=30))
def test_both_sides_split_templates_alike(bench, texts):
    bench.load([{"texts": texts}])
    attempt = "(text => { try { return [$evaluateExpression(text)] } catch { return [] } })"
    [expected] = bench.column("={{ $json.texts.map(" + attempt + ") }}")
    parts = [split("=" + text) for text in texts]

    columns = bench.run(evaluate_in_cell(parts, bench.view.items, bench.view, {}, range(1)))

    assert [[] if each.failures else each.values for each in columns] == expected


@in_real_cells
@given(st.lists(values, min_size=12, max_size=12))
def test_the_helpers_for_nodes_act_as_javascript_does(bench, samples):
    bench.load([{"a": a, "b": b} for a in samples for b in json.loads(json.dumps(samples))])
    helpers = {
        "String(a)": lambda a, b: js.to_string(a),
        "String(Number(a))": lambda a, b: js.to_string(js.to_number(a)),
        "Boolean(a)": lambda a, b: js.truthy(a),
        "JSON.stringify(a)": lambda a, b: js.stringify(a),
        "JSON.stringify([a, b], null, 2)": lambda a, b: js.stringify([a, b], 2),
        "a == b": js.loose_equals,
        "a < b": js.less_than,
        "String(a).trim().length": lambda a, b: js.length(js.trim(js.to_string(a))),
    }

    answers = bench.column("={{ (({a, b}) => [" + ", ".join(helpers) + "])($json) }}")

    for item, answer in zip(bench.view.items, answers, strict=True):
        assert [helper(*item.json.values()) for helper in helpers.values()] == answer, item.json


def test_values_that_json_cannot_hold(bench):
    bench.load([{}], timezone="Asia/Seoul")
    codes = ["void 0", "NaN", "-Infinity", "new Date(0)", "DateTime.fromMillis(0)", "new Date(NaN)"]
    tree = {"all": ["={{ " + code + " }}" for code in codes]}

    missing, nan, infinity, date, luxon, invalid = bench.evaluate(tree).get("all", 0)

    assert (missing, math.isnan(nan), infinity) == (js.UNDEFINED, True, -math.inf)
    assert (date.iso, date.epoch_ms, date.is_luxon) == ("1970-01-01T00:00:00.000Z", 0, False)
    assert (luxon.iso, luxon.zone) == ("1970-01-01T09:00:00.000+09:00", "Asia/Seoul")
    assert [js.to_json(each) for each in (missing, nan, infinity, invalid)] == [None] * 4
