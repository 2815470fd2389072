"""Turning a request down."""

from collections.abc import Mapping

from taskcell_engine.replies import Reply


class AnsweredEarly(Exception):
    """The request gets this reply, and starts nothing."""

    def __init__(self, reply: Reply) -> None:
        self.reply = reply


class Refusal(AnsweredEarly):
    """The caller sees `message`, so it holds no secret."""

    def __init__(self, status: int, message: str, headers: Mapping[str, str] = {}) -> None:
        super().__init__(Reply.of({"code": status, "message": message}, status, headers))


def try_later(message: str) -> Refusal:
    return Refusal(503, message, {"retry-after": "1"})
