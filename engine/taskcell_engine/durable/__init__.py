"""Executions that outlive their process. docs/executions.md says what is promised."""

from taskcell_engine.durable.executor import Accepted, Executor
from taskcell_engine.durable.lifecycle import NotFound, NotWaiting, WrongStatus
from taskcell_engine.durable.pauses import Pause
from taskcell_engine.durable.saved import Saved, load, save_waiting
from taskcell_engine.store import Retention

__all__ = [
    "Accepted",
    "Executor",
    "NotFound",
    "NotWaiting",
    "Pause",
    "Retention",
    "Saved",
    "WrongStatus",
    "load",
    "save_waiting",
]
