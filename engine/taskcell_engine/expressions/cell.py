"""The cell's route: one JavaScript task for every template that the engine cannot answer."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Literal

import msgspec

from taskcell_engine.expressions import js
from taskcell_engine.expressions.columns import Column
from taskcell_engine.expressions.templates import Template
from taskcell_engine.expressions.view import RunView
from taskcell_engine.items import Item

_SCRIPT = "return $evaluateTemplates(templates, first, count)"

_READS_WHOLE_ITEMS = re.compile(
    r"\$(?:input|items?|thisItem|data|binary|tool|from[aA][iI]|getPairedItem"
    r"|evaluateExpression|parameter)\b|\\u"
)
# `$json`, and the field after it unless that is a method, which would see every field.
_JSON_USE = re.compile(
    r"""\$json(?:
        (?: \??\.([\w$]++) | (?:\?\.)?\[(?:'([^'\\]*+)'|"([^"\\]*+)")\] )
        (?=\s*+(?:$|[-+*%<>=!&|,:;)\]}.\[]|/(?![/*])|\?(?!\.\s*+[(/])))
    )?""",
    re.VERBOSE,
)

_NOT_JSON = {
    "undefined": js.UNDEFINED,
    "NaN": math.nan,
    "Infinity": math.inf,
    "-Infinity": -math.inf,
}


class _Date(msgspec.Struct):
    iso: str | None
    millis: float | None
    zone: str | None
    text: str


class _Column(msgspec.Struct):
    """A column as it travels. What JSON cannot say is null in `values`, and listed apart."""

    values: list[js.Value]
    specials: dict[int, Literal["undefined", "NaN", "Infinity", "-Infinity"] | _Date]
    failures: dict[int, str]
    warnings: dict[int, str]


_DECODER = msgspec.json.Decoder(list[_Column])


async def evaluate_in_cell(
    templates: Sequence[Template],
    items: Sequence[Item],
    view: RunView,
    variables: Mapping[str, js.Value],
    indexes: range,
) -> list[Column]:
    request = {"templates": templates, "first": indexes.start, "count": len(indexes)}
    needed = _needed_items(templates, items, indexes)
    result = await view.run_javascript(_SCRIPT, needed, {**variables, **request})
    if result.error is not None:
        problem = result.error.message
    elif columns := _read_columns(result.output, len(templates), len(indexes)):
        return columns
    else:
        problem = "the cell's answer does not fit the request"
    message = f"the node's JavaScript expressions could not be evaluated: {problem}"
    failed = Column([None] * len(indexes), dict.fromkeys(range(len(indexes)), message))
    return [failed] * len(templates)


def _needed_items(
    templates: Sequence[Template], items: Sequence[Item], indexes: range
) -> Sequence[Item]:
    """The items with only what the templates can read, if their text shows that beyond doubt."""
    blocks = [block for template in templates for block in template.blocks]
    if any(_READS_WHOLE_ITEMS.search(block) for block in blocks):
        return items
    uses = [use for block in blocks for use in _JSON_USE.finditer(block)]
    fields = {use[use.lastindex] for use in uses if use.lastindex}
    reads_every_field = not all(use.lastindex for use in uses)
    needed = [Item({})] * len(items)
    for index in indexes if items and uses else ():
        data = items[index].json
        is_whole = reads_every_field or type(data) is not dict
        needed[index] = Item(
            data if is_whole else {key: data[key] for key in fields if key in data}
        )
    return needed


def _read_columns(output: bytes, width: int, height: int) -> list[Column] | None:
    """Check the answer, since the expressions that ran in the cell could have forged it."""
    try:
        received = _DECODER.decode(output)
    except (msgspec.DecodeError, RecursionError):
        return None
    fits = len(received) == width and all(
        len(column.values) == height and all(0 <= row < height for row in column.specials)
        for column in received
    )
    return [_revive(column) for column in received] if fits else None


def _revive(received: _Column) -> Column:
    column = Column(received.values, received.failures, received.warnings)
    for row, special in received.specials.items():
        if isinstance(special, _Date):
            millis = math.nan if special.millis is None else special.millis
            received.values[row] = js.Date(special.iso, millis, special.zone, special.text)
            column.has_dates = True
        else:
            received.values[row] = _NOT_JSON[special]
    return column
