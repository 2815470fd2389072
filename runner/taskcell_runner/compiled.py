"""Scripts as Python cells have compiled them, which saves each later cell a third of its work.

The bytes are opaque here. A cell sends them before its script starts, and they go only to cells of
the same owner that are to run the same script.
"""

import sys
from typing import NamedTuple

from taskcell.v1.runner_pb2 import Assign
from taskcell_runner.pool import Owner

_BUDGET_BYTES = 16 << 20
_BOOKKEEPING_BYTES = 1024


class ScriptKey(NamedTuple):
    owner: Owner
    code: str
    mode: int
    reuse_cell: bool
    """A reused cell has run other scripts, so what it compiles is not for fresh ones."""

    @classmethod
    def of(cls, owner: Owner, assign: Assign) -> "ScriptKey":
        return cls(owner, assign.task.code, assign.task.mode, assign.reuse_cell)


class CompiledScripts:
    def __init__(self, budget_bytes: int = _BUDGET_BYTES) -> None:
        self._room = budget_bytes
        self._scripts: dict[ScriptKey, bytes] = {}  # the least recently used first

    def find(self, key: ScriptKey) -> bytes:
        """Empty if there is none."""
        if compiled := self._scripts.pop(key, b""):
            self._scripts[key] = compiled
        return compiled

    def keep(self, key: ScriptKey, compiled: bytes) -> None:
        if key in self._scripts:
            return
        self._scripts[key] = compiled
        self._room -= _size(key, compiled)
        while self._room < 0:
            oldest = next(iter(self._scripts))
            self._room += _size(oldest, self._scripts.pop(oldest))


def _size(key: ScriptKey, compiled: bytes) -> int:
    return _BOOKKEEPING_BYTES + sys.getsizeof(key.code) + len(compiled)
