"""Finds a node type by its name, importing only what a workflow uses.

`n8n-nodes-base.splitOut` is the `NODE` of `taskcell_engine.nodes.split_out`. A plug-in is an entry
point in the group `taskcell.nodes`, named after its type, that refers to a `NodeType` instance.
"""

import keyword
import re
from functools import cache
from importlib import import_module
from importlib.util import find_spec

from taskcell_engine.errors import WorkflowError
from taskcell_engine.node import NodeType

BUILT_IN = "n8n-nodes-base."
LANGCHAIN = "@n8n/n8n-nodes-langchain."

_PACKAGES = {BUILT_IN: "taskcell_engine.nodes", LANGCHAIN: "taskcell_engine.ai.nodes"}


@cache
def find_node_type(name: str) -> NodeType | None:
    return _built_in(name) or _plug_in(name)


def _built_in(name: str) -> NodeType | None:
    prefix, dot, short = name.rpartition(".")
    package = _PACKAGES.get(prefix + dot)
    if package is None or not re.fullmatch("[a-z][A-Za-z0-9]*", short):
        return None
    stem = re.sub("(?<=[a-z0-9])(?=[A-Z])", "_", short).lower()
    module = f"{package}.{stem}{'_' if keyword.iskeyword(stem) else ''}"
    if find_spec(module) is None:
        from taskcell_engine.nodes._triggers import TRIGGERS

        return TRIGGERS.get(name)
    found = getattr(import_module(module), "NODE", None)
    return found if isinstance(found, NodeType) and found.name == name else None


def _plug_in(name: str) -> NodeType | None:
    from importlib.metadata import entry_points

    for entry in entry_points(group="taskcell.nodes", name=name):
        try:
            found = entry.load()
        except Exception as error:
            raise WorkflowError(f"The plug-in {entry.value} cannot be loaded: {error}") from error
        if not isinstance(found, NodeType):
            raise WorkflowError(f"The plug-in {entry.value} is not an instance of NodeType")
        return found
    return None
