"""Short words for nodes, outputs and values."""

import json
import re
from collections.abc import Iterable

from taskcell_engine.plan import prepare
from taskcell_engine.registry import BUILT_IN
from taskcell_engine.workflow import Node

# Filter records these items too, on an output that cannot be connected.
DROPPED = "dropped"

_NAME_TEXT = 60
_ONE_LINE = json.JSONEncoder(ensure_ascii=False, default=repr)
_INDENTED = json.JSONEncoder(ensure_ascii=False, default=repr, indent=2)


def kind_of(node: Node) -> str:
    """`n8n-nodes-base.splitOut` is a `split out`."""
    return re.sub("(?<=[a-z0-9])(?=[A-Z])", " ", node.type.rpartition(".")[2]).lower()


def output_names(node: Node) -> list[str]:
    """What the editor calls each output. An only output has no name."""
    kind = node.type.removeprefix(BUILT_IN)
    if kind == "if":
        names = ["true", "false"]
    elif kind == "splitInBatches" and node.version >= 2:
        names = ["done", "loop"] if node.version >= 3 else ["loop", "done"]
    elif kind == "compareDatasets":
        names = ["only in A", "same", "different", "only in B"]
    else:
        prepared = prepare(node)
        given = _switch_names(prepared.node) if kind == "switch" and not prepared.refusals else {}
        names = [given.get(index) or f"output {index}" for index in range(prepared.outputs)]
    if node.on_error == "continueErrorOutput":
        return [*(names if len(names) > 1 else ["success"]), "error"]
    if kind == "filter":
        return ["", DROPPED]
    return names if len(names) > 1 else [""]


def _switch_names(node: Node) -> dict[int, str]:
    """By output, the name that its rule was given. The one after the last rule is the fallback."""
    settings = node.parameters
    if node.version < 2 or settings["mode"] != "rules":
        return {}
    rules = settings["rules"]["values" if node.version >= 3 else "rules"]
    names = [rule.get("outputKey") for rule in rules]
    if node.version >= 3:
        names.append(settings["options"].get("renameFallbackOutput") or "fallback")
    return {n: clipped(name, _NAME_TEXT) for n, name in enumerate(names) if isinstance(name, str)}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[str]) -> str:
    """`'A'`, `'A' and 'B'`, or `'A', 'B' and 7 more`."""
    quoted = [f"'{name}'" for name in dict.fromkeys(names)]
    *first, last = quoted if len(quoted) <= 3 else [*quoted[:2], f"{len(quoted) - 2:,} more"]
    return f"{', '.join(first)} and {last}" if first else last


def clipped(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[:limit] + "…"


def excerpt(value: object, limit: int, *, indented: bool = False) -> tuple[str, bool]:
    """The start of the value's JSON, and whether more follows. It costs no more than it shows."""
    if isinstance(value, str):
        return _ONE_LINE.encode(clipped(value, limit)), len(value) > limit
    text = ""
    for chunk in (_INDENTED if indented else _ONE_LINE).iterencode(value):
        text += chunk[: limit + 1]
        if len(text) > limit:
            break
    return clipped(text, limit), len(text) > limit
