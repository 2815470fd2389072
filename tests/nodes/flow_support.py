"""Parameters and workflows for the tests of the flow nodes."""

from tests.engine.flows import Flow

CONTINUE = {"onError": "continueRegularOutput"}
ERROR_OUTPUT = {"onError": "continueErrorOutput"}
FILE = {"data": "aGk=", "mimeType": "text/plain", "fileName": "a.txt"}
UNARY = {"exists", "notExists", "empty", "notEmpty", "true", "false"}


def condition(kind, operation, left="={{ $json.a }}", right="={{ $json.b }}"):
    operator = {"type": kind, "operation": operation}
    if operation in UNARY:
        operator["singleValue"] = True
    elif kind == "array":
        operator["rightType"] = "number" if operation.startswith("length") else "any"
    return {"id": "1", "leftValue": left, "rightValue": right, "operator": operator}


def conditions(*rows, combinator="and", **options):
    return {"options": options, "conditions": list(rows), "combinator": combinator}


def join_flow(kind, inputs, version, /, **parameters):
    """A node named `Node` that gets each list of items on an input of its own."""
    flow = Flow([{}])
    names = [f"In{number}" for number in range(len(inputs))]
    for name, items in zip(names, inputs, strict=True):
        if items:
            flow.add(name, "noOp", after="Start").document["pinData"][name] = items
        else:
            flow.add(name, "filter", after="Start", combineConditions="OR")
    return flow.add("Node", kind, version, after=names, **parameters)


def field_pairs(*names):
    return {"values": [{"field1": name, "field2": name} for name in names]}


def links(items):
    """Each item's links, as (input, item) pairs."""
    return [[(link.input, link.item) for link in item.links] for item in items]


def places(ran, outputs):
    """For each output, the indexes of the input items that left by it."""
    return [[item.paired for item in ran.items(output=output)] for output in range(outputs)]
