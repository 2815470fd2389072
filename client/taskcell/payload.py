"""A task's items or output, which can be large.

gRPC and protobuf copy a message several times on each side, and growing one buffer strands the
memory that it has outgrown. So a payload is kept in pieces, beside its message, and sent in parts.
"""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

Payload: TypeAlias = Sequence[bytes]

PART_BYTES = 2 << 20


def size_of(payload: Payload) -> int:
    return sum(map(len, payload))


def parts(piece: bytes, end: int) -> Iterator[bytes]:
    """What comes before `end`."""
    for start in range(0, end, PART_BYTES):
        yield piece[start : min(start + PART_BYTES, end)]
