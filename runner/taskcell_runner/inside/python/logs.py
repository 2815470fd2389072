"""Turns what a script prints into one LOG frame a line."""

import contextlib
import io
import sys
from _thread import RLock
from typing import TYPE_CHECKING

from ..wire import FromCell
from .channel import Channel

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_LONGEST_PARTIAL_LINE = 1024 * 1024
_SHORTEST_LINE = 16
_CUT_SHORT = b"[the script printed too much, and the rest is left out]"


class LogSink(io.RawIOBase):
    """The bytes under `text`, which is the script's stdout and stderr."""

    name = "<log>"

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._partial = bytearray()
        self._lock = RLock()
        self.room = sys.maxsize
        self.text = io.TextIOWrapper(self, "utf-8", "backslashreplace", line_buffering=True)

    def writable(self) -> bool:
        return True

    def write(self, data: "ReadableBuffer") -> int:
        chunk = bytes(data)
        *lines, rest = chunk.split(b"\n")
        with self._lock:
            for line in lines:
                self._partial += line
                self._send_line()
            self._partial += rest
            if len(self._partial) > _LONGEST_PARTIAL_LINE:  # lets the runner count a flood
                self._send_line()
        return len(chunk)

    def finish(self) -> None:
        """Send the last line, if it lacks its newline."""
        with contextlib.suppress(ValueError):  # the script closed or detached the stream
            self.text.flush()
        if self._partial:
            self._send_line()

    def _send_line(self) -> None:
        line, self._partial = self._partial, bytearray()
        if self.room < 0:
            return
        self._channel.send(FromCell.LOG, line[: self.room])
        self.room -= max(len(line), _SHORTEST_LINE)
        if self.room < 0:
            self._channel.send(FromCell.LOG, _CUT_SHORT)
