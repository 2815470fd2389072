"""Sort: orders items by their fields, by a script's comparison, or at random."""

import re
from dataclasses import dataclass

import msgspec

from taskcell_engine.expressions import js
from taskcell_engine.node import (
    Choice,
    Group,
    Item,
    JsonObject,
    Node,
    NodeError,
    NodeRun,
    NodeType,
    Outputs,
    Rows,
    Schema,
)
from taskcell_engine.nodes._columns import absence, column, is_absent
from taskcell_engine.nodes._equality import fingerprint
from taskcell_engine.nodes._parameters import chosen, option

# What an export that leaves the script out stands for.
DEFAULT_CODE = "const [x, y] = [a.json.myField, b.json.myField]; return x < y ? -1 : x > y ? 1 : 0"

TYPES = ("simple", "random", "code")
PARAMETERS: Schema = {
    "type": Choice(*TYPES),
    "sortFieldsUi": Group(sortField=Rows(fieldName="", order=Choice("ascending", "descending"))),
    "code": DEFAULT_CODE,
    "options": Group(disableDotNotation=False),
}


class Sort(NodeType):
    name = "n8n-nodes-base.sort"
    per_item = False

    def parameters(self, node: Node) -> Schema:
        return PARAMETERS

    def refusals(self, node: Node) -> list[str]:
        return refusals(node)

    async def execute(self, run: NodeRun) -> Outputs:
        return [await sort(run)]


def refusals(node: Node) -> list[str]:
    rows = node.parameters["sortFieldsUi"]
    rows = rows["sortField"] if isinstance(rows, dict) else None
    if node.parameters["type"] != "simple" or not isinstance(rows, list):
        return []
    return [
        f"'sortFieldsUi.sortField[{index}].fieldName' is required"
        for index, row in enumerate(rows)
        if row["fieldName"] == ""
    ]


async def sort(run: NodeRun) -> list[Item]:
    match chosen(run, "type", TYPES):
        case "random":
            import random

            return random.sample(run.items, len(run.items))
        case "code":
            return await _by_script(run, js.to_string(run.param("code")))
        case _:
            return await _by_fields(run)


async def _by_script(run: NodeRun, code: str) -> list[Item]:
    if not re.search(r"\breturn\b", code):
        raise NodeError("The code has no 'return': give below 0 to put a first, above 0 for b")
    script = f"return items.sort((a, b) => {{{code}\n}})"
    return run.decode_items(await run.script(script, run.items, mode="value"))


@dataclass(frozen=True)
class _Key:
    """One field to sort by. Its texts are in lower case."""

    values: list[js.Value]
    descending: bool


async def _by_fields(run: NodeRun) -> list[Item]:
    keys = [_read_key(run, row) for row in run.param("sortFieldsUi.sortField")]
    if not keys:
        raise NodeError("'sortFieldsUi' must name at least one field")
    if len(run.items) == 1:
        return run.items
    comparable = [_comparable(key.values) for key in keys]
    order = list(range(len(run.items)))
    for key, values in zip(reversed(keys), reversed(comparable), strict=True):
        if values is None:
            order = await _order_in_cell(run, keys)
            break
        order.sort(key=values.__getitem__, reverse=key.descending)
    return [run.items[index] for index in order]


def _read_key(run: NodeRun, row: JsonObject) -> _Key:
    field, dot_notation = js.to_string(row["fieldName"]), not option(run, "disableDotNotation")
    values = column(run.items, field, dot_notation)
    if is_absent(values):
        raise NodeError(absence(field, dot_notation))
    folded = [value.lower() if type(value) is str else value for value in values]
    return _Key(folded, row["order"] != "ascending")


def _comparable(values: list[js.Value]) -> list[js.Value] | None:
    """Stand-ins that Python orders as JavaScript does the values, if these are of one type."""
    types = set(map(type, values))
    if types <= {int, float} or types == {bool}:
        return values
    if types != {str}:
        return None
    if all(map(str.isascii, values)):
        return values
    return [value.encode("utf-16-be", "surrogatepass") for value in values]


async def _order_in_cell(run: NodeRun, keys: list[_Key]) -> list[int]:
    """Mixed values have no consistent order, so only V8's own steps arrive at n8n's result."""
    output = await run.script(
        "return $sortOrder(keys)",
        (),
        mode="value",
        variables={"keys": [_for_cell(key) for key in keys]},
    )
    order = msgspec.json.decode(output, type=list[int])
    if sorted(order) != list(range(len(run.items))):
        raise NodeError("The cell did not return an order for the items")
    return order


def _for_cell(key: _Key) -> JsonObject:
    kinds: dict[object, int] = {}
    return {
        "direction": -1 if key.descending else 1,
        "kinds": [kinds.setdefault(fingerprint(value), len(kinds)) for value in key.values],
        "values": [value if type(value) is str else js.to_double(value) for value in key.values],
    }


NODE = Sort()
