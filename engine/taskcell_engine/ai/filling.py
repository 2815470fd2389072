"""Puts a model's values into a URL or a body, so that each stays one value there."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeAlias
from urllib.parse import quote

from taskcell_engine import js_json
from taskcell_engine.expressions import js
from taskcell_engine.http.auth import Auth
from taskcell_engine.node import NodeError

_QUOTE_OR_ESCAPE = re.compile(r'"|\\.?', re.DOTALL)
# Even when percent-encoded, these are resolved before a request is sent.
_DOT_SEGMENT = re.compile(r"/(?:\.|%2e){1,2}(?=/|\s*\Z)", re.IGNORECASE)
# A slash that is not the scheme's or a comment's, or a query.
_END_OF_HOST = re.compile(r"(?<![:/*])/(?![/*])|://[\w.:-]++\?")


class Given(NamedTuple):
    """A value that comes from the model."""

    value: js.Value
    # The workflow declared its type, so text is text even where it looks like JSON.
    typed: bool = False
    # The workflow's own code has worked on it, and may have escaped it.
    computed: bool = False

    @property
    def text(self) -> str:
        return "" if js.is_nullish(self.value) else js.as_text(self.value)


# Text is the workflow's own.
Piece: TypeAlias = str | Given


def fill(pieces: Iterable[Piece], escape: Callable[[str], str] = str) -> str:
    return "".join(escape(each.text) if isinstance(each, Given) else each for each in pieces)


def percent_encoded(text: str) -> str:
    return quote(text, safe="")


def fill_json(pieces: Iterable[Piece]) -> str:
    written, in_string = [], False
    for piece in pieces:
        if isinstance(piece, Given):
            written.append(_in_string(piece) if in_string else _as_value(piece))
            continue
        marks = _QUOTE_OR_ESCAPE.findall(piece)
        in_string ^= marks.count('"') % 2 == 1
        # A backslash at the very end would undo the first escape in the value that follows.
        written.append(piece + "\\" if marks[-1:] == ["\\"] else piece)
    return "".join(written)


def _in_string(given: Given) -> str:
    is_escaped = given.computed and _is_json(f'"{given.text}"')
    return given.text if is_escaped else js.stringify(given.text)[1:-1]


def _as_value(given: Given) -> str:
    is_written = isinstance(given.value, str) and not given.typed and _is_json(given.value)
    return given.text if is_written else js.stringify(given.value)


def _is_json(text: str) -> bool:
    try:
        js_json.parse(text)
    except ValueError:
        return False
    return True


def checked_url(url: str, before_first_value: str, auth: Auth) -> str:
    """The filled URL, unless it takes a credential or the path where the workflow did not say."""
    credential, fixes_host = auth.credential, _END_OF_HOST.search(before_first_value)
    if credential and not fixes_host and credential.text("allowedHttpRequestDomains") != "domains":
        raise credential.error("needs allowed domains, because the model chooses the URL's host")
    filled, own = (re.split("[?#]", text)[0] for text in (url, f"{before_first_value}_"))
    if fixes_host and len(_DOT_SEGMENT.findall(filled)) > len(_DOT_SEGMENT.findall(own)):
        raise NodeError("A part of the URL's path cannot be '.' or '..'")
    return url
