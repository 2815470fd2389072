"""What an expression does must not be seen by another, by a later item or by a Code node."""

import pytest

from taskcell_engine.expressions import js

DATA = {"list": [3, 1, 2], "user": {"a": 1, "b": 2}, "rows": [{"a": 1}, {"b": 2}]}
WATCH = "={{ JSON.stringify([$input.all(), $('Start').all(), $vars, Math.floor(1.5), $runIndex]) }}"

CHANGES = [
    "$json.list.sort()",
    "$json.list.length = 0",
    "$json.list.extra = $json.list.splice(1)",
    "$json.user.a++",
    "[$json.user.a, {x: $json.user.b = 5}] = [0, {}]",
    "delete $json.user.a",
    "delete $json?.user?.a",
    "$json.list?.sort?.()",
    "$json.list['pu' + 'sh'](1)",
    "[].push.apply($json.list, [1])",
    "Object.assign(...$json.rows)",
    "Object.freeze($json.list).pop()",
    "$input.all().sort(() => -1).pop()",
    "$('Start').item.json.rows.forEach(row => { row.seen = true })",
    "(list => list.shift())($('Start').first().json.list)",
    "$vars.seen = 1",
    "void (Math.floor = () => 0)",
    "$runIndex = 5",
    "JSON = null",
    "($json.list.pop(), $json.nope.nope)",
]


@pytest.mark.parametrize("code", CHANGES)
def test_changes_are_undone(bench, code):
    bench.load([DATA, DATA | {"second": True}])
    [untouched, _] = bench.column(WATCH)

    parameters = bench.evaluate({"change": "={{ " + code + " }}", "watch": WATCH})

    parameters.get("change", 0)
    assert [parameters.get("watch", index) for index in (0, 1)] == [untouched] * 2
    assert len(parameters.warnings) == ("nope" in code)


def test_a_variable_ends_with_its_template(bench):
    assert bench.load([{}, {}]).column("={{ count = (count ?? 0) + 1 }}") == [1, 1]


def test_code_nodes_have_no_extensions_even_after_evaluating_an_expression(bench):
    code = """
        const sorted = $evaluateExpression('{{ $json.list.sort().append("a b".toSnakeCase()) }}', 1)
        return [sorted, items[1].json.list, $itemIndex, typeof ''.toSnakeCase, typeof [].first,
                typeof $now.format, typeof $ifEmpty, typeof ({}).keys]
    """

    result = bench.load([{}, DATA]).script(code)

    assert result == [[1, 2, 3, "a_b"], [3, 1, 2], 0, *["undefined"] * 5]


@pytest.mark.parametrize("name", ["helpers", "host", "console", "$getWorkflowStaticData"])
def test_expressions_cannot_see_what_only_scripts_have(bench, name):
    assert bench.load([{}]).script(f"return typeof {name}") != "undefined"
    assert bench.column("={{ " + name + " }}") == [js.UNDEFINED]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("(() => { const a = [1]\n a.push(2)\n a?.pop()\n $if(a, 1)\n return a })()", [1]),
        ("(() => { return[2, 1].sort().first() })()", 1),
        ("typeof'a'.isEmpty()", "boolean"),
        ("(({a = [1].first(), b}) => ({a, b}))({b: 2})", {"a": 1, "b": 2}),
        ("new (class extends Array { add() { super.push(4); return this.sum() } })().add()", 4),
        ("({n: 2, twice() { return this.n * 2 } }).twice?.().isEven()", True),
        ("[[1], null].map(list => list?.map(n => n?.isOdd()).first())", [True, None]),
        ("String.raw`\\n${[1].last()}`", "\\n1"),
        ("[1] /* a */ . /* b */ first /* c */ () // d", 1),
        ("1 .toFixed(1).toNumber()", 1),
    ],
)
def test_rewriting_keeps_the_meaning(bench, code, expected):
    assert bench.load([{}]).column("={{ " + code + " }}") == [expected]


def test_a_parameter_can_read_another(bench):
    written = {
        "a": "={{ $json.n + 1 }}",
        "b": {"__rl": True, "value": "id"},
        "c": "={{ $parameter.c }}",
    }
    bench.load([{"n": 1}, {"n": 2}]).view.node.parameters.update(written)

    values = bench.column("={{ [$parameter.a, $parameter.b, $parameter.c, $rawParameter.a] }}")

    assert values == [[n, "id", None, written["a"]] for n in (2, 3)]
