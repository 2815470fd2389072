"""One task, from the frames that bring it to the one that ends it."""

import gc
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Literal, NamedTuple

import msgspec

from ..wire import FromCell
from . import api, codec, errors, host
from .channel import Channel, Inbox
from .inputs import link_items, read_context, read_items
from .lines import Lines
from .logs import LogSink
from .program import Program
from .scripts import pack, script_of
from .workflow import Workflow

_LARGE_INPUT_BYTES = 64 * 1024


class Settings(msgspec.Struct, rename="camel"):
    mode: Literal["allItems", "eachItem", "value"] = "allItems"
    continue_on_error: bool = False
    packages: dict[str, object] = {}
    language_layer: bool = True
    is_compiled: bool = False


_settings_decoder = msgspec.json.Decoder(Settings)


class Outcome(NamedTuple):
    kind: FromCell
    payload: bytes | bytearray
    input_items: int = 0


class Task:
    def __init__(self, channel: Channel, log: LogSink, settings: bytes) -> None:
        self._channel, self._log = channel, log
        self._settings = _settings_decoder.decode(settings)
        self.item_index: int | None = None  # set while the script runs for one item
        self.froze_input = False
        self._kept: object = None  # freeing a large result can wait until it has been sent

    def run(self, inbox: Inbox, keep: Callable[[bytes], object]) -> Outcome:
        """Unless the script comes compiled, `keep` is given that form before it runs."""
        settings, each_item = self._settings, self._settings.mode == "eachItem"
        compiled = inbox.payload() if settings.is_compiled else b""
        source, workflow = self._load(inbox)
        offered = api.offered(workflow, each_item)
        script = script_of(source, compiled, offered, language_layer=settings.language_layer)
        if not compiled:
            keep(pack(script))
        program = Program(
            script,
            workflow,
            each_item=each_item,
            packages=settings.packages,
            language_layer=settings.language_layer,
        )
        try:
            outcome = self._run_program(program, workflow)
        except Exception as error:
            if not errors.is_out_of_memory(error):
                # A failure to save must not hide the script's own error.
                with suppress(Exception):
                    workflow.save_changes()
            raise
        workflow.save_changes()
        return outcome

    def _run_program(self, program: Program, workflow: Workflow) -> Outcome:
        mode, count = self._settings.mode, len(workflow.items)
        if mode == "eachItem":
            return Outcome(FromCell.ENTRIES, self._run_each(program, workflow, count), count)
        result = self._kept = program.run()
        if mode == "allItems" and (entries := codec.as_entries(result)) is not None:
            lines = Lines(self._channel, count, len(entries))
            codec.encode_lines(entries, lines.write)
            return Outcome(FromCell.ENTRIES, lines.rest, count)
        return Outcome(FromCell.VALUE, codec.encode(result), count)

    def _load(self, inbox: Inbox) -> tuple[str, Workflow]:
        code, context, size = inbox.payload(), inbox.payload(), inbox.begin_payload()
        gc.disable()  # JSON has no cycles, so the collector would only waste time on it
        try:
            call = partial(host.call, self._channel)
            items, given = read_items(inbox, size), read_context(context)
            workflow = Workflow(link_items(items, given.get("anyJson", False)), given, call)
            self._log.room = given.get("printLimit", self._log.room)
            if size > _LARGE_INPUT_BYTES:
                gc.freeze()
                self.froze_input = True
        finally:
            gc.enable()
        return code.decode().removeprefix("\N{BYTE ORDER MARK}"), workflow

    def _run_each(self, program: Program, workflow: Workflow, count: int) -> bytearray:
        lines = Lines(self._channel, count, count)
        for index in range(count):
            self.item_index = workflow.item_index = index
            try:
                line = codec.encode(program.run())
            except BaseException as error:
                if not self._settings.continue_on_error or errors.is_out_of_memory(error):
                    raise
                line = b"!" + codec.encode(errors.describe(error, index))
            lines.write(line + b"\n")
        self.item_index = None
        return lines.rest
