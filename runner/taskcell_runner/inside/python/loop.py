"""An asyncio event loop that needs no socket. Only scripts that import asyncio load it."""

import asyncio
import threading

from .errors import refuse_programs


class _Sleeper:
    """Takes the selector's place: with no I/O, only a timer or another thread can bring work."""

    def __init__(self) -> None:
        self.woken = threading.Event()

    def select(self, timeout: float | None) -> list[object]:
        self.woken.wait(timeout)
        self.woken.clear()
        return []


class _Loop(asyncio.BaseEventLoop):
    def __init__(self) -> None:
        super().__init__()
        self._selector = _Sleeper()

    def _write_to_self(self) -> None:
        self._selector.woken.set()

    def _process_events(self, events: list[object]) -> None:
        """There are never any."""

    _make_subprocess_transport = refuse_programs


class _Policy(asyncio.DefaultEventLoopPolicy):
    def new_event_loop(self) -> asyncio.AbstractEventLoop:
        return _Loop()


def install() -> None:
    asyncio.set_event_loop_policy(_Policy())
