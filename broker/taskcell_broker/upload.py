"""Items that arrive in parts, before their task."""

from taskcell.payload import Payload
from taskcell_broker.admission import too_large

_SMALL_BYTES = 4096


class Upload:
    """Past its limit it only counts, so that the refusal can give the size."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._pieces: list[bytes] = []
        self._size = 0

    def add(self, part: bytes) -> None:
        self._size += len(part)
        if self._size > self._limit:
            self._pieces.clear()
        elif self._pieces and len(self._pieces[-1]) < _SMALL_BYTES:
            self._pieces[-1] += part  # apart, tiny ones would take many times their size
        else:
            self._pieces.append(part)

    def finish(self, tail: bytes) -> Payload:
        """Raises `Refusal`."""
        self.add(tail)
        if self._size > self._limit:
            raise too_large("items are", self._size, self._limit)
        return self._pieces
