"""Writes values as queries, headers and bodies, in which users' text stays text."""

import secrets
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from urllib.parse import quote

from taskcell import codec
from taskcell_engine import js_json
from taskcell_engine.errors import NodeError
from taskcell_engine.expressions import js
from taskcell_engine.header_syntax import CONTROL_CHARACTER, TOKEN
from taskcell_engine.items import JsonObject

JSON = "application/json"
FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"

# What follows a list's name in a query, for each of its members.
_MEMBER_SUFFIXES = {"indices": "[{}]", "brackets": "[]", "repeat": ""}
# A false one would let the rest of the body pass for a second request.
_FRAMING_HEADERS = ("content-length", "transfer-encoding")
_PART_NAME_ESCAPES = str.maketrans({'"': "%22", "\r": "%0D", "\n": "%0A"})


@dataclass(frozen=True)
class Upload:
    """A file or a field in a multipart body."""

    content: bytes
    file_name: str | None = None
    mime_type: str | None = None


def checked_token(what: str, text: str) -> str:
    if not TOKEN.fullmatch(text):
        raise NodeError(f"{text[:100]!r} is not a valid {what}")
    return text


def encode_query(fields: JsonObject, arrays: str = "indices") -> str:
    """A query or form, with nested values named as in `a[b][0]`."""
    if arrays not in _MEMBER_SUFFIXES:
        known = ", ".join(_MEMBER_SUFFIXES)
        raise NodeError(f"The array format '{arrays}' is not implemented (only {known})")
    return "&".join(
        f"{quote(name, safe='')}={quote(text, safe='')}"
        for key in js.ordered_keys(fields)
        for name, text in _flattened(key, fields[key], _MEMBER_SUFFIXES[arrays])
    )


def _flattened(name: str, value: js.Value, suffix: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _flattened(f"{name}[{key}]", member, suffix)
    elif isinstance(value, list):
        for index, member in enumerate(value):
            yield from _flattened(name + suffix.format(index), member, suffix)
    else:
        yield name, "" if value is None else js.to_string(value)


def merge_headers(*layers: JsonObject) -> JsonObject:
    """Of headers whose names differ only in case, keep the last."""
    by_key = {
        name.strip().lower(): (name.strip(), layer[name]) for layer in layers for name in layer
    }
    return dict(by_key.values())


def content_type_of(headers: JsonObject) -> str | None:
    given = {name.lower(): value for name, value in headers.items()}.get("content-type")
    return given if isinstance(given, str) else None


def encode_headers(headers: JsonObject) -> dict[str, str]:
    """Headers that are null or false are left out."""
    return {
        checked_token("header name", name): _one_line(
            ", ".join(map(js.to_string, value if isinstance(value, list) else [value]))
        )
        for name, value in headers.items()
        if value is not None and value is not False and name.lower() not in _FRAMING_HEADERS
    }


def _one_line(text: str) -> str:
    return CONTROL_CHARACTER.sub("", text).strip(" \t")


def encode_body(body: js.Value, content_type: str | None) -> tuple[bytes, str]:
    """The body as its content type asks, and that type: completed, or chosen if there is none."""
    if content_type is None:
        content_type = FORM if isinstance(body, str | bytes) else JSON
    kind = content_type.lower()
    if isinstance(body, bytes):
        return body, content_type
    if isinstance(body, str):
        return _as_json(body) if JSON in kind else body.encode(), content_type
    if isinstance(body, tuple):
        return _multipart(body)
    if isinstance(body, dict) and MULTIPART in kind:
        return _multipart(_spread(body))
    if isinstance(body, dict) and FORM in kind:
        return encode_query(body).encode(), content_type
    return js_json.write(body).encode(), content_type


def _as_json(text: str) -> bytes:
    """Text that is JSON already goes as it is, and any other as a JSON string."""
    if text and js_json.json_or_text(text) is text:
        return codec.encode(text)
    return text.strip().encode()


def _spread(fields: JsonObject) -> Iterator[tuple[str, js.Value]]:
    for name, value in fields.items():
        yield from ((name, each) for each in (value if isinstance(value, list) else [value]))


def _multipart(parts: Iterable[tuple[str, js.Value]]) -> tuple[bytes, str]:
    # aiohttp's writer refuses line breaks in names, or else percent-encodes all that is not ASCII.
    boundary = "-" * 26 + secrets.token_hex(12)
    chunks = [
        chunk for name, value in parts for chunk in _part(boundary, name, as_part(name, value))
    ]
    return b"".join([*chunks, f"--{boundary}--\r\n".encode()]), f"{MULTIPART}; boundary={boundary}"


def as_part(name: str, value: js.Value) -> Upload:
    if isinstance(value, dict | list):
        raise NodeError(f"The form field '{name}' holds an object or a list. Use JSON.stringify()")
    if isinstance(value, bytes):
        return Upload(value, mime_type="application/octet-stream")
    return value if isinstance(value, Upload) else Upload(js.to_string(value).encode())


def _part(boundary: str, name: str, part: Upload) -> tuple[bytes, ...]:
    head = f"--{boundary}\r\nContent-Disposition: form-data; name={_quoted(name)}"
    if part.file_name:
        head += f"; filename={_quoted(part.file_name)}"
    if part.mime_type:
        head += f"\r\nContent-Type: {_one_line(part.mime_type)}"
    return f"{head}\r\n\r\n".encode(), part.content, b"\r\n"


def _quoted(name: str) -> str:
    """A part's name as browsers write it. A final backslash must not swallow the closing quote."""
    escaped = name.translate(_PART_NAME_ESCAPES)
    return f'"{escaped[:-1]}%5C"' if escaped.endswith("\\") else f'"{escaped}"'
