"""A workflow's saved static data, which one run of one node at a time may have, in any process."""

import asyncio
from weakref import WeakValueDictionary

import msgspec

from taskcell_engine.state import Execution
from taskcell_engine.store import Store, Summary

_POLL_SECONDS = 0.02


class Loan:
    """Static data that has been lent to an execution, until a `Change` gives it back."""

    def __init__(self, execution: Execution, content: bytes, turn: asyncio.Lock) -> None:
        self.execution = execution
        self._content = content
        self._turn = turn
        execution.static_data.clear()
        execution.static_data.update(msgspec.json.decode(content))

    def changes(self) -> bytes | None:
        scopes = {scope: data for scope, data in self.execution.static_data.items() if data}
        content = msgspec.json.encode(scopes)
        return None if content == self._content else content

    def end(self) -> None:
        self.execution.static_data.clear()
        self._turn.release()


class StaticData:
    def __init__(self, store: Store) -> None:
        self._store = store
        # Within a process, executions take turns in order, without asking the database.
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def borrow(self, workflow_id: str, row: Summary, execution: Execution) -> Loan:
        turn = self._turns.setdefault(workflow_id, asyncio.Lock())
        await turn.acquire()
        try:
            while True:
                if content := await self._store.lock_static_data(workflow_id, row):
                    return Loan(execution, content, turn)
                await asyncio.sleep(_POLL_SECONDS)
        except BaseException:
            turn.release()
            raise
