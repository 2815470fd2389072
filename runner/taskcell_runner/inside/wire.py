"""The frames on a cell's channel. docs/cell-protocol.md gives their order and payloads."""

import struct
from enum import IntEnum

CHANNEL_FD = 3
HEADER = struct.Struct("<IBI")  # payload length, kind, number
MAX_OPEN_CALLS = 64
MAX_ERROR_BYTES = 64 * 1024
MAX_COMPILED_BYTES = 1024 * 1024


class ToCell(IntEnum):
    SETTINGS = 1
    CODE = 2
    CONTEXT = 3
    ITEMS = 4
    REPLY = 5
    REFUSAL = 6
    WAKE = 7
    NEXT = 8
    COMPILED = 9


class FromCell(IntEnum):
    READY = 1
    LOG = 2
    CALL = 3
    ALARM = 4
    ENTRIES = 5
    VALUE = 6
    ERROR = 7
    COMPILED = 8
    COUNT = 9
    SOME_ENTRIES = 10
