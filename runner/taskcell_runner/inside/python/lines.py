"""The lines of a list. A long one leaves in pieces, which the runner checks meanwhile."""

from ..wire import FromCell
from .channel import Channel

_PIECE_BYTES = 48 * 1024


class Lines:
    def __init__(self, channel: Channel, inputs: int, count: int) -> None:
        self.rest = bytearray()
        """Those that have not been sent."""
        self._channel, self._inputs, self._count = channel, inputs, count
        self._has_begun = False

    def write(self, lines: bytes) -> None:
        if len(self.rest) >= _PIECE_BYTES:
            if not self._has_begun:
                self._channel.send(FromCell.COUNT, number=self._count)
            self._channel.send(FromCell.SOME_ENTRIES, self.rest, self._inputs)
            self.rest, self._has_begun = bytearray(), True
        self.rest += lines
