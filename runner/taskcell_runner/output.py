"""Puts a task's output together from its cell's frames.

A long one is handled a little at a time, so that it cannot hold up the runner's other tasks.
"""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from taskcell.payload import PART_BYTES, Payload
from taskcell.v1 import task_pb2 as pb
from taskcell_runner.frames import Frame
from taskcell_runner.inside.wire import FromCell
from taskcell_runner.results import BATCH_BYTES, Entries, InvalidResult, lone_item

_WORK_PER_ITEM = 1 << 10
_PIECE_BYTES = PART_BYTES - 2 * BATCH_BYTES  # so that most are sent as they are

_any_value = msgspec.json.Decoder(msgspec.Raw).decode


class ResultTooLarge(Exception):
    pass


async def output_of(frame: Frame, task: pb.Task) -> Payload:
    """For a result that came in one frame. Raises `InvalidResult` or `ResultTooLarge`."""
    with _expecting_json():
        _check_utf8(frame.payload)
        if task.mode == pb.MODE_VALUE:
            return [bytes(_any_value(frame.payload))]
        items = _ItemList(task.limits.result_bytes)
        if frame.kind is FromCell.VALUE:
            await items.extend(iter([lone_item(frame.payload, task, frame.number)]))
        else:
            entries = Entries(task, frame.number, frame.payload.count(b"\n"))
            await items.extend(entries.items(frame.payload))
        return items.close()


class EarlyEntries:
    """A list that comes in several frames, each of which is checked while the next is written.

    A fault in it waits for the last, as an error of the script's own would take its place.
    """

    def __init__(self, task: pb.Task, count: int) -> None:
        self._frames: asyncio.Queue[Frame] = asyncio.Queue()
        self._checking = asyncio.create_task(_check_all(self._frames, task, count))

    def put(self, frame: Frame) -> None:
        if not self._checking.done():
            self._frames.put_nowait(frame)

    async def finish(self, last: Frame) -> Payload:
        """Raises what `output_of` does."""
        self.put(last)
        return await self._checking

    def abandon(self) -> None:
        if not self._checking.cancel():
            self._checking.exception()  # else asyncio would log it


async def _check_all(frames: asyncio.Queue[Frame], task: pb.Task, count: int) -> Payload:
    frame = await frames.get()
    entries, items = Entries(task, frame.number, count), _ItemList(task.limits.result_bytes)
    with _expecting_json():
        while True:
            _check_utf8(frame.payload)
            await items.extend(entries.items(frame.payload))
            if frame.kind is FromCell.ENTRIES:
                return items.close()
            frame = await frames.get()


class _ItemList:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._pieces: list[bytes] = []
        self._latest: list[bytes | memoryview] = [b"["]
        self._separator = b""
        self._size = 1
        self._next_turn_at, self._next_piece_at = BATCH_BYTES, _PIECE_BYTES

    async def extend(self, items: Iterator[bytes | memoryview]) -> None:
        for item in items:
            if item:
                self._add(item)
            self._next_turn_at -= _WORK_PER_ITEM
            if self._size > self._next_turn_at:
                self._next_turn_at = self._size + BATCH_BYTES
                await asyncio.sleep(0)

    def close(self) -> Payload:
        return [*self._pieces, b"".join([*self._latest, b"]"])]

    def _add(self, item: bytes | memoryview) -> None:
        self._latest += self._separator, item
        self._size += len(self._separator) + len(item)
        self._separator = b","
        if self._size >= self._limit:
            raise ResultTooLarge
        if self._size >= self._next_piece_at:
            self._pieces.append(b"".join(self._latest))
            self._latest, self._next_piece_at = [], self._size + _PIECE_BYTES


def _check_utf8(payload: bytes) -> None:
    if not payload.isascii():
        payload.decode()


@contextmanager
def _expecting_json() -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise InvalidResult("the result is nested too deeply") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InvalidResult(f"the cell did not send valid JSON: {error}") from None
