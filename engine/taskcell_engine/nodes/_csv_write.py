"""Writes CSV as n8n does, except that no number loses digits and no text becomes a formula."""

import re
from collections.abc import Iterable
from decimal import Decimal

from taskcell_engine.expressions import js

# What a spreadsheet would calculate. A signed number, a phone number or a lone dash is left as it
# is. Apostrophes in front count too, so that reading can tell the one that was added.
FORMULA = re.compile(r"'*+\s*+(?:[=@]|[+-](?![0-9 ().,/%-]*+(?:(?<=[0-9])[eE][+-]?[0-9]++)?\Z))")

# A spreadsheet holds 15 digits, and shows 11 characters.
_DIGITS = 15
_WIDTH = 11


def write(rows: Iterable[Iterable[js.Value]], delimiter: str) -> bytes:
    needs_quotes = re.compile(f'["\r\n{re.escape(delimiter[0])}]').search

    def field(value: js.Value) -> str:
        text = _text(value)
        return '"' + text.replace('"', '""') + '"' if needs_quotes(text) else text

    lines = [delimiter.join(map(field, row)) for row in rows]
    # Excel takes a file that opens with these letters for another format.
    if lines and lines[0].partition(delimiter)[0] == "ID":
        lines[0] = '"ID"' + lines[0].removeprefix("ID")
    return "\n".join(lines).encode("utf-8-sig")


def _text(value: js.Value) -> str:
    if isinstance(value, str):
        return f"'{value}" if FORMULA.match(value) else value
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, float):
        return _decimal(value)
    return "" if value is None else str(value)


def _decimal(number: float) -> str:
    """In full, unless all that is past a short number is the residue of 0.1 + 0.2."""
    short = format(Decimal(f"{number + 0.0:.{_DIGITS}g}"), "f")
    return short if len(short.lstrip("-")) <= _WIDTH else js.to_string(number).upper()
