"""Files going into and coming out of a node under test."""

import base64

from tests.engine.flows import Flow


def holding(content, **fields):
    """An item with these fields, and a file named `data`."""
    content = content.encode() if isinstance(content, str) else content
    file = {"data": base64.b64encode(content).decode(), "mimeType": "application/octet-stream"}
    return {"json": fields, "binary": {"data": file}}


def contents(ran, name="data"):
    return [ran.binaries.get(item.binary[name]) for item in ran.items()]


def continuing(kind, items, version=1, /, **parameters):
    """`run_node` for a node that continues after an error."""
    settings = {"onError": "continueRegularOutput"}
    return Flow(items).add("Node", kind, version, settings=settings, **parameters).run()
