"""What a server answered, and the ways in which a request can fail."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias
from urllib.parse import unquote

from taskcell import codec
from taskcell_engine.errors import NodeError
from taskcell_engine.expressions import js
from taskcell_engine.http.auth import Auth
from taskcell_engine.http.urls import Url
from taskcell_engine.items import JsonObject

# By name in lower case. Only `set-cookie` is a list.
Headers: TypeAlias = dict[str, str | list[str]]

MAX_DESCRIPTION = 1000


@dataclass(frozen=True)
class Response:
    url: Url
    status: int
    reason: str
    headers: Headers
    # Decompressed.
    content: bytes
    charset: str | None = None

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    def header(self, name: str) -> str:
        return str(self.headers.get(name, ""))

    @cached_property
    def text(self) -> str:
        import webencodings

        assumed = webencodings.lookup(self.charset or "") or "utf8"
        return webencodings.decode(self.content, assumed)[0]

    @property
    def file_name(self) -> str:
        """The name that the server gives its file, or else the end of the URL's path."""
        from email.message import Message
        from email.utils import collapse_rfc2231_value

        message = Message()
        message["Content-Disposition"] = self.header("content-disposition")
        given = message.get_params([], "Content-Disposition")
        # Where there is a `filename*`, it comes last.
        names = [unquote(collapse_rfc2231_value(v)) for key, v in given if key == "filename"]
        return (names[-1] if names else self.url.path).rstrip("/").rpartition("/")[2]

    def in_full(self, body: js.Value, key: str = "body") -> JsonObject:
        """The whole response as JSON. A body that is `UNDEFINED` is left out."""
        rest = {"headers": self.headers, "statusCode": self.status, "statusMessage": self.reason}
        return rest if body is js.UNDEFINED else {key: body, **rest}

    def without_secrets(self, auth: Auth) -> "Response":
        """A copy for use in errors, since servers like to quote the key that they reject."""
        headers: Headers = {
            name: auth.hide(value) if isinstance(value, str) else [*map(auth.hide, value)]
            for name, value in self.headers.items()
        }
        content = auth.hide(self.text).encode()
        return replace(
            self, reason=auth.hide(self.reason), headers=headers, content=content, charset=None
        )


class RequestError(NodeError):
    """A request got no usable response. `code` is Node's, which workflows test for."""

    type = "RequestError"

    def __init__(self, message: str, code: str, *, name: str = "Error") -> None:
        super().__init__(message)
        self.code = code
        self.name = name


class StatusError(RequestError):
    """The status of a response is not 2xx."""

    def __init__(self, response: Response, auth: Auth) -> None:
        self.response = response = response.without_secrets(auth)
        status = f"{response.status} {response.reason}".strip()
        super().__init__(
            f"{response.url.origin} answered with status {status}",
            "ERR_BAD_REQUEST" if 400 <= response.status < 500 else "ERR_BAD_RESPONSE",
            name="AxiosError",
        )
        self.description = response.text[:MAX_DESCRIPTION] or None

    def summary(self, body: js.Value) -> str:
        """`STATUS - BODY`, which workflows take apart to get at the body."""
        return f"{self.response.status} - {codec.encode(body).decode()}"
