"""The answer to an HTTP call, and its way from the execution to the request that waits for it."""

import asyncio
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from msgspec import Struct

from taskcell_engine import js_json
from taskcell_engine.errors import NodeError
from taskcell_engine.expressions import js
from taskcell_engine.header_syntax import CONTROL_CHARACTER, TOKEN
from taskcell_engine.schema import Group, Rows

# Keys of an execution's `context_data`: what its caller is still owed, and how it was called.
OWED = "caller:owed"
REQUEST = "caller:request"

HEADERS_PARAMETER = Group(entries=Rows(name="", value=""))

_CHARSET = re.compile(r"; ?charset=[^;]*", re.IGNORECASE)
_RESERVED_HEADERS = frozenset(
    # They frame the message.
    {"connection", "content-length", "transfer-encoding"}
    # They lift the sandbox, or bear on every workflow at this address.
    | {"clear-site-data", "content-security-policy", "strict-transport-security"}
)


class Reply(Struct, frozen=True):
    """An HTTP response. The names of its headers are in lower case."""

    status: int
    headers: dict[str, str]
    body: bytes

    @staticmethod
    def of(value: js.Value, status: int = 200, headers: Mapping[str, str] = {}) -> "Reply":
        """Bytes go as they are, text as HTML, `UNDEFINED` as nothing, and all else as JSON."""
        if isinstance(value, bytes):
            return Reply(status, {"content-type": "application/octet-stream", **headers}, value)
        if isinstance(value, str):
            kind, text = "text/html", value
        else:
            kind, text = "application/json", ""
            if value is not js.UNDEFINED:
                text = js_json.write(js.to_json(value))
        kind = _CHARSET.sub("", headers.get("content-type", kind)) + "; charset=utf-8"
        return Reply(status, {**headers, "content-type": kind}, text.encode(errors="replace"))

    @staticmethod
    def saying(message: str, status: int = 200) -> "Reply":
        return Reply.of({"message": message}, status)

    def over(self, headers: dict[str, str]) -> "Reply":
        """With these headers too, where it has none of the same name."""
        return Reply(self.status, headers | self.headers, self.body) if headers else self


class Replies:
    """Carries replies within one process. A subclass's `send` may carry them to another."""

    def __init__(self) -> None:
        self._expected: dict[str, asyncio.Future[Reply]] = {}

    @contextmanager
    def expecting(self) -> Iterator[tuple[str, asyncio.Future[Reply]]]:
        """A new call's id, which its execution is to be given, and the first reply to it."""
        call = os.urandom(16).hex()
        future = self._expected[call] = asyncio.get_running_loop().create_future()
        try:
            yield call, future
        finally:
            del self._expected[call]

    async def send(self, call: str, reply: Reply) -> None:
        """A reply that nobody waits for, as after a restart, is dropped."""
        future = self._expected.get(call)
        if future and not future.done():
            future.set_result(reply)

    async def catch_up(self, call: str) -> None:
        """Deliver a reply that has been sent, and is still on its way."""


def status_of(value: js.Value) -> int:
    status = js.to_number(value)
    if status not in range(200, 600):
        raise NodeError(f"The response code must be from 200 to 599, not {js.stringify(value)}")
    return int(status)


def headers_of(entries: js.Value, warn: Callable[[str], None]) -> dict[str, str]:
    """The headers in rows of `name` and `value`, but for those that cannot safely be sent."""
    headers = {}
    for entry in entries:
        name = js.to_string(entry["name"]).strip().lower()
        if not name or js.is_nullish(entry["value"]):
            continue
        value = js.to_string(entry["value"])
        if name in _RESERVED_HEADERS:
            warn(f"The response header '{name}' is left out: only the server may set it")
        elif not TOKEN.fullmatch(name) or CONTROL_CHARACTER.search(value):
            warn(f"The response header {name[:80]!r} is left out: HTTP forbids a character in it")
        else:
            headers[name] = value
    return headers


def content_type(kind: js.Value) -> dict[str, str]:
    """A type that a user or a file gave, as headers: none, if it is empty or cannot be sent."""
    return headers_of([{"name": "content-type", "value": kind or None}], lambda _: None)
