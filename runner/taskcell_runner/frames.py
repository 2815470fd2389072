"""Turns a cell's bytes into frames, and never buffers one that is not wanted. It does no I/O."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from taskcell_runner.inside.wire import HEADER, FromCell, ToCell


class Frame(NamedTuple):
    kind: FromCell
    number: int
    payload: bytes


class BadFrame(Exception):
    """The cell broke the protocol."""


class FrameTooLarge(BadFrame):
    def __init__(self, kind: FromCell, length: int) -> None:
        super().__init__(f"a {kind.name} frame of {length:,} bytes")
        self.kind = kind


_KINDS = {kind.value: kind for kind in FromCell}


def header(kind: ToCell, length: int, number: int = 0) -> bytes:
    return HEADER.pack(length, kind, number)


def encode(kind: ToCell, payload: bytes = b"", number: int = 0) -> tuple[bytes, bytes]:
    return header(kind, len(payload), number), payload


class FrameReader:
    """`allowance` says how large a frame of some kind may be now, or None if it is out of turn."""

    def __init__(self, allowance: Callable[[FromCell], int | None]) -> None:
        self._allowance = allowance
        self._header: tuple[FromCell, int] | None = None
        self._missing = HEADER.size
        self._partial = bytearray()
        self._violation: BadFrame | None = None

    def feed(self, data: bytes) -> Iterator[Frame]:
        """Yield each frame before judging the next. After one `BadFrame`, always raise it."""
        if self._violation:
            raise self._violation
        position = 0
        while self._missing <= len(data) - position:
            end = position + self._missing
            whole = b"".join((self._partial, memoryview(data)[position:end]))
            self._partial.clear()
            position = end
            if self._header:
                frame = Frame(*self._header, whole)
                self._header, self._missing = None, HEADER.size
                yield frame
            else:
                self._accept(whole)
        self._partial += memoryview(data)[position:]
        self._missing -= len(data) - position

    def _accept(self, header: bytes) -> None:
        length, code, number = HEADER.unpack(header)
        if not (kind := _KINDS.get(code)):
            self._violation = BadFrame(f"a frame of the unknown kind {code}")
        elif (allowed := self._allowance(kind)) is None:
            self._violation = BadFrame(f"a {kind.name} frame out of turn")
        elif length > allowed:
            self._violation = FrameTooLarge(kind, length)
        else:
            self._header, self._missing = (kind, number), length
            return
        raise self._violation
