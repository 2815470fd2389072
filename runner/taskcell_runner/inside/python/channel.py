"""The cell's end of its channel. A script's threads may use it at the same time."""

import io
import itertools
import os
import select
from _queue import SimpleQueue  # `queue` would bring in `threading`, which slows every fork
from _thread import RLock

from ..wire import HEADER, MAX_OPEN_CALLS, FromCell, ToCell


class Inbox:
    def __init__(self, stream: io.BufferedIOBase) -> None:
        self._stream = stream

    def frame(self) -> tuple[int, int, bytes]:
        """The next one's kind, number and payload."""
        length, kind, number = HEADER.unpack(self.read(HEADER.size))
        return kind, number, self.read(length)

    def payload(self) -> bytes:
        return self.read(self.begin_payload())

    def begin_payload(self) -> int:
        """Returns its length, which is left to be `read`."""
        length: int = HEADER.unpack(self.read(HEADER.size))[0]
        return length

    def read(self, size: int) -> bytes:
        data = self._stream.read(size)
        if len(data) < size:
            raise EOFError("the cell's channel has closed")
        return data


class Channel:
    def __init__(self, fd: int) -> None:
        self._fd = fd
        self.inbox = Inbox(io.BufferedReader(io.FileIO(fd, closefd=False)))
        self._reading = RLock()
        self._writing = RLock()
        self._call_ids = itertools.count(1)
        self._answers: dict[int, tuple[int, bytes]] = {}
        self._call_slots: SimpleQueue[None] = SimpleQueue()
        for _ in range(MAX_OPEN_CALLS):
            self._call_slots.put(None)

    def send(self, kind: FromCell, payload: bytes | bytearray = b"", number: int = 0) -> None:
        header = HEADER.pack(len(payload), kind, number)
        with self._writing:
            sent = os.writev(self._fd, (header, payload)) - len(header)
            while sent < len(payload):
                sent += os.write(self._fd, memoryview(payload)[sent:])

    def silence_other_threads(self) -> None:
        """From now on, only the calling thread can send."""
        self._writing.acquire()

    def wait_for_next(self) -> None:
        """Wait to be told that there may be another task, skipping answers meant for the last."""
        while self.inbox.frame()[0] != ToCell.NEXT:
            pass

    def hears_within(self, seconds: float) -> bool:
        """Only for a channel that has yet to be read, as it does not look into the buffer."""
        return bool(select.select([self._fd], (), (), seconds)[0])

    def call(self, request: bytes) -> tuple[int, bytes]:
        """Send a CALL, and return the kind and payload of its answer."""
        call_id = next(self._call_ids)
        self._call_slots.get()
        try:
            self.send(FromCell.CALL, request, call_id)
            while call_id not in self._answers:
                self._receive_answer_unless_there(call_id)
            return self._answers.pop(call_id)
        finally:
            self._call_slots.put(None)

    def _receive_answer_unless_there(self, call_id: int) -> None:
        with self._reading:
            if call_id not in self._answers:
                kind, number, payload = self.inbox.frame()
                self._answers[number] = kind, payload
