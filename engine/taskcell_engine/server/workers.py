"""What the server needs of a queue, when it leaves executing to others."""

from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

from taskcell_engine.library import Entry
from taskcell_engine.store import Dispatch


class Workers(Protocol):
    @property
    def dispatch(self) -> Dispatch: ...

    async def publish(self, entries: Mapping[Path, Entry]) -> None:
        """Returns once they can find these workflows."""
