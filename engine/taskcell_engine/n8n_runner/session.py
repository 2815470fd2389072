"""One connection's worth of n8n's runner protocol: offers, and the tasks that take them up."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeAlias

from taskcell import codec
from taskcell.options import Language
from taskcell_engine.n8n_runner import messages
from taskcell_engine.n8n_runner.channel import Channel
from taskcell_engine.n8n_runner.offers import LANGUAGES, Offers
from taskcell_engine.n8n_runner.settings import Settings
from taskcell_engine.n8n_runner.task import Task

log = logging.getLogger("taskcell.n8n")

# Runs a task, and sends its result or error.
Perform: TypeAlias = Callable[[Task], Awaitable[None]]

_NO_EXPIRY = -1


@dataclass
class _Slot:
    language: Language
    channel: Channel
    # None until n8n has sent the task's settings.
    work: asyncio.Task[None] | None = None


class Session:
    def __init__(self, settings: Settings, perform: Perform, write: Callable[[bytes], None]):
        self._settings, self._perform, self._write = settings, perform, write
        self._offers = Offers(settings.concurrency)
        self._slots: dict[str, _Slot] = {}
        self._working: set[asyncio.Task[None]] = set()
        self._is_draining = False
        self._drained = asyncio.Event()

    def receive(self, data: bytes) -> None:
        match message := messages.decode(data):
            case messages.InfoRequest():
                self._send(type="runner:info", name="taskcell", types=LANGUAGES)
            case messages.Registered():
                log.info("connected", extra={"n8n": str(self._settings.url.origin())})
                self._offer()
            case messages.Drain():
                log.info("n8n is shutting down")
                self._is_draining = True
            case messages.OfferAccept():
                self._accept(message)
            case messages.Cancel():
                self._cancel(message.task_id)
            case None:
                log.debug("ignored a message of an unknown kind")
            case _:
                if slot := self._slots.get(message.task_id):
                    self._deliver(message, slot)

    async def drain(self) -> None:
        """Take no more tasks, and wait for those that we have."""
        self._is_draining = True
        if self._slots:
            await self._drained.wait()

    async def close(self) -> None:
        """Fail the tasks that are left, and kill their scripts."""
        self._is_draining = True
        for task_id in list(self._slots):
            self._fail(task_id, "the task runner was stopped before the script finished")
        await asyncio.gather(*self._working, return_exceptions=True)

    def _deliver(
        self,
        message: messages.Start
        | messages.DataResponse
        | messages.RpcResponse
        | messages.Unreadable,
        slot: _Slot,
    ) -> None:
        if isinstance(message, messages.Unreadable):
            self._fail(message.task_id, f"the data from n8n cannot be read: {message.reason}")
        elif not isinstance(message, messages.Start):
            slot.channel.receive(message)
        elif not slot.work:
            slot.work = asyncio.create_task(self._work(message, slot))
            self._working.add(slot.work)
            slot.work.add_done_callback(self._working.discard)

    def _accept(self, message: messages.OfferAccept) -> None:
        channel = Channel(message.task_id, self._write, self._settings.message_bytes)
        if self._is_draining:
            channel.send("taskrejected", reason="the runner is stopping")
        elif language := self._offers.take(message.offer_id):
            self._slots[message.task_id] = _Slot(language, channel)
            channel.send("taskaccepted")
        else:
            channel.send("taskrejected", reason="all of the runner's slots are busy")

    async def _work(self, message: messages.Start, slot: _Slot) -> None:
        try:
            await self._perform(Task(slot.channel, slot.language, message.settings))
        except Exception:
            log.exception("task failed inside the runner")
            slot.channel.send("taskerror", error={"message": "a fault in taskcell; see its log"})
        finally:
            self._release(message.task_id)

    def _cancel(self, task_id: str) -> None:
        slot = self._slots.get(task_id)
        if not (slot and slot.work):
            # If n8n tired of waiting for us to accept this task, it has dropped our offers too.
            self._offers.forget()
        self._stop(task_id)

    def _fail(self, task_id: str, reason: str) -> None:
        self._slots[task_id].channel.send("taskerror", error={"message": reason})
        self._stop(task_id)

    def _stop(self, task_id: str) -> None:
        if (slot := self._slots.get(task_id)) and slot.work:
            slot.work.cancel()
        self._release(task_id)

    def _release(self, task_id: str) -> None:
        if slot := self._slots.pop(task_id, None):
            self._offers.release(slot.language)
        if self._is_draining and not self._slots:
            self._drained.set()
        self._offer()

    def _offer(self) -> None:
        for language, offer_id in () if self._is_draining else self._offers.due():
            self._send(
                type="runner:taskoffer", taskType=language, offerId=offer_id, validFor=_NO_EXPIRY
            )

    def _send(self, **fields: object) -> None:
        self._write(codec.encode(fields))
