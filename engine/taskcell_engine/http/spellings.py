"""What a text that we sent may look like when a server quotes it."""

import html
import json
import re
from urllib.parse import quote, quote_plus

# We send UTF-8. Headers are often read as Latin-1, and pages that claim it as Windows-1252.
_READINGS = ("utf-8", "latin-1", "cp1252")
_ESCAPED_HEX = re.compile(r"(?<=%)[0-9A-F]{2}|(?<=\\u)[0-9a-f]{4}")


def spellings(text: str) -> set[str]:
    readings = {text.encode().decode(encoding, "replace") for encoding in _READINGS}
    return readings.union(*map(_escapes, readings))


def _escapes(text: str) -> set[str]:
    in_json = {json.dumps(text, ensure_ascii=ascii)[1:-1] for ascii in (True, False)}
    in_php_json = {spelling.replace("/", "\\/") for spelling in in_json}
    in_url = {quote(text), quote(text, safe=""), quote_plus(text)}
    usual = {*in_json, *in_php_json, *in_url, html.escape(text)}
    return usual | {_ESCAPED_HEX.sub(lambda digits: digits[0].swapcase(), each) for each in usual}
