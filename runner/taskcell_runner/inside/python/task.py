"""One task, from the frames that bring it to the one that ends it."""

import gc
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Literal, NamedTuple

import msgspec

from ..wire import FromCell
from . import api, codec, errors, host
from .channel import Channel
from .errors import InvalidInput
from .logs import LogSink
from .program import Program
from .scripts import pack, script_of
from .workflow import Item, Workflow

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

    def run(self, receive: Callable[[], bytes], keep: Callable[[bytes], object]) -> Outcome:
        """`receive` gives each frame after the settings, whose bytes are dropped once decoded.

        Unless the task brings its script compiled, `keep` is given that before the script runs.
        """
        settings, each_item = self._settings, self._settings.mode == "eachItem"
        compiled = receive() if settings.is_compiled else b""
        source, workflow = self._load(receive(), receive(), receive())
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
            return Outcome(FromCell.ENTRIES, codec.encode_lines(entries), count)
        return Outcome(FromCell.VALUE, codec.encode(result), count)

    def _load(self, code: bytes, context: bytes, items: bytes) -> tuple[str, Workflow]:
        gc.disable()  # JSON has no cycles, so the collector would only waste time on it
        try:
            call = partial(host.call, self._channel)
            given = _read_context(context)
            workflow = Workflow(_read_items(items, given.get("anyJson", False)), given, call)
            self._log.room = given.get("printLimit", self._log.room)
            if len(items) > _LARGE_INPUT_BYTES:
                gc.freeze()
                self.froze_input = True
        finally:
            gc.enable()
        return code.decode().removeprefix("\N{BYTE ORDER MARK}"), workflow

    def _run_each(self, program: Program, workflow: Workflow, count: int) -> bytearray:
        lines = bytearray()
        for index in range(count):
            self.item_index = workflow.item_index = index
            try:
                lines += codec.encode(program.run())
            except BaseException as error:
                if not self._settings.continue_on_error or errors.is_out_of_memory(error):
                    raise
                lines += b"!" + codec.encode(errors.describe(error, index))
            lines += b"\n"
        self.item_index = None
        return lines


def _decode(data: bytes, what: str) -> Any:
    try:
        return codec.decode(data)
    except RecursionError:
        raise InvalidInput(f"the {what} cannot be read: the JSON is nested too deeply") from None
    except ValueError as error:
        raise InvalidInput(f"the {what} cannot be read as JSON: {error}") from None


def _read_items(data: bytes, any_json: bool) -> list[Item]:
    items = _decode(data, "items") if data else []
    if type(items) is not list:
        raise InvalidInput("the items must be a list")
    for index, item in enumerate(items):
        if type(item) is not dict or not (any_json or type(item.get("json")) is dict):
            raise InvalidInput(f'item {index} must be an object with an object under "json"')
        item["pairedItem"] = {"item": index}
    return items


def _read_context(data: bytes) -> dict[str, Any]:
    context = _decode(data, "context") if data else {}
    if type(context) is not dict:
        raise InvalidInput("the context must be an object")
    context = {key: value for key, value in context.items() if value is not None}
    for key in ("variables", "workflow", "execution", "node", "prevNode", "vars"):
        if type(context.get(key, {})) is not dict:
            raise InvalidInput(f'"{key}" in the context must be an object')
    return context
