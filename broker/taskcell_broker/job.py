"""An admitted task, with the caller that is owed its result."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from taskcell.payload import Payload
from taskcell.v1 import task_pb2 as pb
from taskcell.v1.runner_pb2 import Order
from taskcell_broker.accounts import Account
from taskcell_broker.ledger import Ticket


class Caller(Protocol):
    def try_to_hold(self, job: "Job") -> bool:
        """True if it is behind with reading. It then has the broker release the job later."""

    def on_logs(self, job: "Job", lines: Sequence[str]) -> None: ...
    def on_host_call(self, job: "Job", call: pb.HostCall) -> None: ...
    def on_finished(self, job: "Job", result: pb.Result, output: Payload) -> None: ...


@dataclass(eq=False, kw_only=True)
class Job(Ticket):
    share: Account
    order: Order
    items: Payload
    caller: Caller
    callers_id: int
    """The caller's own number for it. `id` is the broker's, and no caller ever sees that."""
    output_in_parts: bool
    runs: int = 0
    seconds_queued: float = 0
    open_calls: set[int] = field(default_factory=set)
    has_called_host: bool = False
    is_cancelled: bool = False
    patience: asyncio.TimerHandle | None = None
