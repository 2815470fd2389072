"""Writes an execution as one HTML page that needs nothing else and can fetch nothing.

Users' text enters only as JSON in a data block, and the script shows it only as text nodes.
"""

import base64
import hashlib
import json
import re
from importlib.resources import files
from string import Template

import msgspec

from taskcell_engine.picture.graph import cards, wires
from taskcell_engine.picture.history import History
from taskcell_engine.picture.layout import CARD_HEIGHT, CARD_WIDTH
from taskcell_engine.picture.links import pack_links
from taskcell_engine.picture.runs import describe_runs, shortened
from taskcell_engine.picture.sample import take_sample
from taskcell_engine.state import Execution
from taskcell_engine.waiting import INDEFINITELY
from taskcell_engine.workflow import Workflow

_STYLES = ("frame", "graph", "panels")
# They become one inline module, so each comes after those it imports and no two share a name.
_MODULES = (
    *("dom", "data", "words", "trail", "wires", "zoom", "graph", "steps"),
    *("items", "detail", "lineage", "header", "main"),
)
_IMPORT = re.compile(r'^import \{[^}]*\} from "\./\w+\.js";\n', re.MULTILINE)


def render_page(workflow: Workflow, execution: Execution) -> bytes:
    """The page for an execution, in whatever state it is."""
    style = "".join(_asset(f"{name}.css") for name in _STYLES)
    script = "".join(_IMPORT.sub("", _asset(f"{name}.js")) for name in _MODULES)
    policy = (
        f"default-src 'none'; script-src {_digest(script)}; style-src {_digest(style)}; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    data = json.dumps(msgspec.to_builtins(_describe(workflow, execution)), separators=(",", ":"))
    page = Template(_asset("page.html")).substitute(
        policy=policy, style=style, script=script, data=data.replace("<", "\\u003c")
    )
    return page.encode()


def _describe(workflow: Workflow, execution: Execution) -> dict[str, object]:
    """The `Picture` of assets/picture.d.ts."""
    history = History(workflow, execution)
    numbers = {name: number for number, name in enumerate(workflow.nodes)}
    sample, wait_till = take_sample(history), execution.data.wait_till
    return {
        "name": workflow.name or "Unnamed workflow",
        "id": execution.id,
        "status": execution.status,
        "mode": execution.mode,
        "startedAt": execution.started_at,
        "stoppedAt": execution.stopped_at,
        "waitTill": wait_till if wait_till and wait_till < INDEFINITELY else None,
        "error": shortened(execution.data.result_data.error),
        "runCount": len(history.steps),
        "itemCount": sum(history.totals(node).total() for node in history.runs),
        "cardSize": (CARD_WIDTH, CARD_HEIGHT),
        "nodes": list(cards(history)),
        "wires": list(wires(history, numbers)),
        "runs": list(describe_runs(history, sample, numbers)),
        "links": list(pack_links(history, sample, numbers)),
    }


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text("utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
