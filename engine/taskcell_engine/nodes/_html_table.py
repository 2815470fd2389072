"""Items as an HTML table. What comes from the items stays text; what the author wrote is markup."""

import html
import re

from taskcell_engine.expressions import js
from taskcell_engine.node import Group, NodeRun
from taskcell_engine.nodes._tables import columns_of

OPTIONS = Group(
    capitalize=False,
    customStyling=False,
    caption="",
    tableAttributes="",
    headerAttributes="",
    rowAttributes="",
    cellAttributes="",
)

_CELL_STYLE = "margin:0; padding:7px 20px 7px 0px; border-bottom:1px solid #eee"
_STYLES = {
    "table": "border-spacing:0; font-family:helvetica,arial,sans-serif",
    "thead": f"{_CELL_STYLE}; text-align:left; color:#888; font-weight:normal",
    "td": _CELL_STYLE,
}
_CHECKBOXES = {
    True: '<input type="checkbox" checked="checked"/>',
    False: '<input type="checkbox" />',
}
_TAG_START = re.compile(r"<[A-Za-z/!?]")


def render(run: NodeRun) -> str:
    readers = {name: run.reader(f"options.{name}") for name in OPTIONS.schema}
    styled = not js.truthy(run.param("options.customStyling"))

    def option(name: str, index: int = 0) -> str:
        value = readers[name](index)
        return js.to_string(value) if js.truthy(value) else ""

    def opening(tag: str, attributes: str) -> str:
        style = f"style='{_STYLES[tag]}'" if styled and tag in _STYLES else ""
        return f"<{tag} {style} {attributes}>"

    columns = columns_of(item.json for item in run.items)
    titles = map(_capitalize, columns) if option("capitalize") else columns
    parts = [opening("table", option("tableAttributes"))]
    if caption := option("caption"):
        computed = run.parameters.varies("options.caption")
        parts.append(f"<caption>{_as_text(caption) if computed else caption}</caption>")
    parts += [opening("thead", option("headerAttributes")), "<tr>"]
    parts += [f"<th>{_as_text(title)}</th>" for title in titles]
    parts.append("</tr></thead><tbody>")
    for index, item in enumerate(run.items):
        cell = opening("td", option("cellAttributes", index))
        cells = [f"{cell}{_content(item.json.get(name, js.UNDEFINED))}</td>" for name in columns]
        parts += [opening("tr", option("rowAttributes", index)), "".join(cells), "</tr>"]
    return "".join([*parts, "</tbody></table>"])


def _content(value: js.Value) -> str:
    if isinstance(value, str):
        return _as_text(value)
    return _CHECKBOXES[value] if isinstance(value, bool) else _as_text(js.to_string(value))


def _as_text(text: str) -> str:
    """Escaped if a browser would take any of it for markup, so `R&D` stays as n8n writes it."""
    if "<" not in text and "&" not in text:
        return text
    if _TAG_START.search(text) or "&#" in text or html.unescape(text) != text:
        return html.escape(text, quote=False)
    return text


def _capitalize(name: str) -> str:
    return " ".join(word[0].upper() + word[1:] for word in name.split("_") if word)
