"""Names and values from a query, a form or headers, in the shapes that n8n gives them."""

import re
from collections.abc import Iterable
from urllib.parse import parse_qsl

from taskcell_engine.grouping import grouped
from taskcell_engine.items import JsonObject
from taskcell_engine.nodes._paths import in_key_order
from taskcell_engine.server.refusal import Refusal

MAX_FIELDS = 1000
# Brackets below this depth stay part of the last name.
_BRACKET_DEPTH = 5
_BRACKETED = re.compile(rf"([^\[]+)((?:\[[^\[\]]*\]){{1,{_BRACKET_DEPTH}}})(.*)", re.DOTALL)


def flat(pairs: Iterable[tuple[str, str]]) -> JsonObject:
    """A name that is repeated holds a list."""
    groups = grouped(pairs).items()
    return in_key_order({name: values if values[1:] else values[0] for name, values in groups})


def pairs_in(text: str, encoding: str = "utf-8") -> list[tuple[str, str]]:
    try:
        return parse_qsl(text, keep_blank_values=True, encoding=encoding, max_num_fields=MAX_FIELDS)
    except ValueError:
        raise Refusal(413, f"The request has more than {MAX_FIELDS:,} fields") from None


def query(text: str) -> JsonObject:
    """As `flat`, but `a[b]=1` makes an object, and `a[]=1` or `a[0]=1` a list."""
    root: JsonObject = {}
    for name, value in flat(pairs_in(as_text(text))).items():
        if match := _BRACKETED.fullmatch(name):
            steps = [match[1], *match[2][1:-1].split("]["), *filter(None, [match[3]])]
            _put(root, steps, value, name)
        elif name:
            _put(root, [name], value, name)
    return {name: _with_lists(value) for name, value in root.items()}


def headers(raw: Iterable[tuple[bytes, bytes]], leaving_out: str | None) -> dict[str, str]:
    joined: dict[str, str] = {}
    for raw_name, raw_value in raw:
        name, value = raw_name.decode("latin-1").lower(), raw_value.decode("latin-1")
        if name in joined:
            joined[name] += f"{'; ' if name == 'cookie' else ', '}{value}"
        elif name != leaving_out:
            joined[name] = value
    return joined


def as_text(text: str) -> str:
    """aiohttp keeps bytes that are not UTF-8 as surrogates, which JSON cannot hold."""
    return text.encode(errors="surrogateescape").decode(errors="replace")


def _put(holder: JsonObject, steps: list[str], value: str | list[str], name: str) -> None:
    clash = Refusal(400, f"The query gives '{name[:80]}' both a value and parts")
    *way, last = steps
    for step in way:
        holder = holder.setdefault(step or "0", {})
        if not isinstance(holder, dict):
            raise clash
    values = {last: value}
    if not last:
        listed = value if isinstance(value, list) else [value]
        values = {str(index): each for index, each in enumerate(listed, len(holder))}
    if values.keys() & holder.keys():
        raise clash
    holder.update(values)


def _with_lists(value: object) -> object:
    if not isinstance(value, dict):
        return value
    fields = in_key_order({name: _with_lists(inner) for name, inner in value.items()})
    is_list = list(fields) == [str(index) for index in range(len(fields))]
    return list(fields.values()) if is_list else fields
