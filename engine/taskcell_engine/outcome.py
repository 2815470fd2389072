"""Turns what a node returned, or its failure, into the outputs that are stored and sent on."""

from collections.abc import Sequence

from taskcell_engine.errors import NodeError
from taskcell_engine.expressions import js
from taskcell_engine.items import Item, Link, Outputs
from taskcell_engine.plan import Prepared

_ERROR_FIELDS = frozenset({"error", "message", "details"})


def wants_retry(outputs: Outputs | None) -> bool:
    """As in n8n, a run counts as failed if its very first item has an `error`."""
    error = outputs[0][0].fields.get("error") if outputs and outputs[0] else None
    return error is not None and error is not False


def route_errors(prepared: Prepared, inputs: Outputs, outputs: Outputs) -> Outputs:
    """Move the items that hold an error to the error output, joined with their input's fields."""
    if prepared.node.on_error != "continueErrorOutput":
        return outputs
    regular: Outputs = [[] for _ in range(prepared.outputs)]
    failed: list[Item] = []
    for kept, items in zip(regular, outputs, strict=False):
        for item in items:
            if _holds_error(item):
                failed.append(_joined_with_input(item, inputs))
            else:
                kept.append(item)
    return [*regular, failed]


def link_automatically(inputs: Outputs, outputs: Outputs) -> Outputs:
    """Give unlinked items the link that n8n would guess, where it would."""
    if len(inputs) != 1:
        return outputs
    count = len(inputs[0])
    sizes = [len(items) for items in outputs]
    if count == 1 or (count > 1 and sizes == [1]):
        return [[i.linked(0) if i.paired is None else i for i in items] for items in outputs]
    if sizes == [count]:
        return [[i.linked(n) if i.paired is None else i for n, i in enumerate(outputs[0])]]
    return outputs


def ensure_output(inputs: Outputs, outputs: Outputs | None) -> Outputs:
    """Always Output Data: an empty first output gets one empty item, linked to all the input."""
    if outputs and outputs[0]:
        return outputs
    links = tuple(Link(n, index) for index, items in enumerate(inputs) for n in range(len(items)))
    return [[Item({}, paired=links)], *(outputs or [])[1:]]


def carry_on(prepared: Prepared, inputs: Outputs, error: NodeError) -> Outputs:
    """The outputs of a node that failed as a whole and is set to continue."""
    if prepared.node.on_error == "continueRegularOutput":
        return inputs[:1]
    failed = [i.with_json({**i.fields, "error": error.message}) for items in inputs for i in items]
    return [*([] for _ in range(prepared.outputs)), failed]


def _holds_error(item: Item) -> bool:
    json = item.fields
    return "error" in json and js.truthy(json["error"]) and _ERROR_FIELDS.issuperset(json)


def _joined_with_input(item: Item, inputs: Sequence[Sequence[Item]]) -> Item:
    for link in item.links[:1]:
        items = inputs[link.input] if 0 <= link.input < len(inputs) else ()
        if link.source is None and 0 <= link.item < len(items):
            return item.with_json({**items[link.item].fields, **item.json})
    return item
