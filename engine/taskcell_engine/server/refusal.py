"""Turning a request down."""

from collections.abc import Mapping

from taskcell_engine.replies import Reply


class Refusal(Exception):
    """The request starts nothing. The caller sees `message`, so it holds no secret."""

    def __init__(self, status: int, message: str, headers: Mapping[str, str] = {}) -> None:
        super().__init__(message)
        self.reply = Reply.of({"code": status, "message": message}, status, headers)


def try_later(message: str) -> Refusal:
    return Refusal(503, message, {"retry-after": "1"})
