"""The conversations that Simple Memory keeps, in this process and within fixed bounds."""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple, TypeAlias

from taskcell_engine.ai.messages import Message

MAX_IDLE = timedelta(hours=1)

# What a session or a message costs beside its text, in characters.
_OVERHEAD = 256

# A question, its answer, and any calls between them.
Exchange: TypeAlias = Sequence[Message]


class SessionKey(NamedTuple):
    workflow: str
    # The memory node, in versions where each has sessions of its own.
    node: str
    session: str


@dataclass
class _Session:
    exchanges: list[Exchange]
    size: int
    used_at: datetime


class Sessions:
    """Sizes are in characters. The oldest exchanges, and the longest idle sessions, make room."""

    def __init__(self, max_size: int = 64 * 2**20, max_session_size: int = 2 * 2**20) -> None:
        self._max_size = max_size
        self._max_session_size = max_session_size
        self._size = 0
        # The longest idle comes first.
        self._sessions: OrderedDict[SessionKey, _Session] = OrderedDict()

    def read(self, key: SessionKey, now: datetime) -> list[Exchange]:
        self._make_room(now)
        return self._sessions[key].exchanges if key in self._sessions else []

    def add(self, key: SessionKey, exchange: Exchange, keep: int, now: datetime) -> None:
        """Remember an exchange, and no more than `keep` in all."""
        kept: list[Exchange] = []
        size = _OVERHEAD + len(key.session)
        for each in [exchange, *reversed(self.read(key, now))][:keep]:
            if size + (more := _size_of(each)) > self._max_session_size:
                break
            kept.append(each)
            size += more
        self._forget(key)
        if kept:
            self._sessions[key] = _Session(kept[::-1], size, now)
            self._size += size
            self._make_room(now)

    def _make_room(self, now: datetime) -> None:
        while self._sessions:
            key, idlest = next(iter(self._sessions.items()))
            if self._size <= self._max_size and now - idlest.used_at <= MAX_IDLE:
                return
            self._forget(key)

    def _forget(self, key: SessionKey) -> None:
        if session := self._sessions.pop(key, None):
            self._size -= session.size


def _size_of(exchange: Exchange) -> int:
    texts = [message.text + message.call_id for message in exchange]
    texts += [call.name + call.arguments for message in exchange for call in message.calls]
    return sum(_OVERHEAD + len(text) for text in texts)
