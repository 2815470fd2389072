"""The host functions of docs/host-calls.md. A script chose their arguments, so each is checked."""

import base64
import re
from collections.abc import Awaitable, Callable, Collection, Sequence
from functools import cache, partial
from inspect import signature
from typing import TYPE_CHECKING, Any, TypeAlias, get_type_hints

import msgspec

from taskcell import HostError
from taskcell_engine.binary import describe, file_of
from taskcell_engine.charsets import MARK, codec_named
from taskcell_engine.errors import ExpressionError, NodeError
from taskcell_engine.items import Binary, Item, JsonObject

if TYPE_CHECKING:
    from taskcell_engine.surroundings import Surroundings

HostFunction: TypeAlias = Callable[..., Awaitable[object]]

MAX_CUSTOM_ENTRIES = 10
MAX_CUSTOM_KEY = 50
MAX_CUSTOM_VALUE = 512


class Bytes(msgspec.Struct):
    """Bytes, as they travel to and from a script."""

    content: bytes = msgspec.field(name="$base64")


class _Calls:
    def __init__(self, view: "Surroundings") -> None:
        self._view = view
        self._scene = view.scene

    async def items(
        self, node: str, output: int | None = None, run: int | None = None
    ) -> Sequence[Item]:
        return self._view.linked_items(node, output, run)

    async def ancestors(self, node: str) -> JsonObject:
        items: list[Item] = []
        places: dict[int, int] = {}
        matches: list[int | JsonObject] = []
        first = self._view.first_index
        wanted = self._view.ancestors(node)[first : first + len(self._view.items)]
        for index, match in enumerate(wanted, first):
            if isinstance(match, NodeError):
                matches.append({"type": match.type, "message": match.message})
                continue
            matches.append(places.setdefault(id(match), len(items)))
            if len(places) > len(items):
                items.append(self._view.linked_ancestor(match, index))
        return {"items": items, "matches": matches}

    async def node(self, node: str) -> JsonObject:
        return self._view.describe(node)

    async def env(self) -> JsonObject:
        if not self._scene.services.env:
            raise ExpressionError("$env is closed: list the variables it may show with --env NAME")
        return dict(self._scene.services.env)

    async def static_data(self, scope: str) -> JsonObject:
        if scope not in ("global", "node"):
            raise NodeError(f"Static data is 'global' or 'node', not '{scope}'")
        return self._view.static_data(scope)

    async def set_static_data(self, scope: str, data: JsonObject) -> None:
        stored = await self.static_data(scope)
        stored.clear()
        stored.update(data)

    async def custom_data(self) -> dict[str, str]:
        return self._scene.execution.data.result_data.custom_data

    async def set_custom_data(self, entries: dict[str, str | int | float]) -> None:
        stored = await self.custom_data()
        for key, value in entries.items():
            if not re.fullmatch(r"\w*", key):
                if self._scene.execution.mode != "manual":
                    continue  # as in n8n, a label that cannot be kept fails only a trial run
                raise NodeError(f"The custom data key '{key}' may hold only letters, digits and _")
            if key in stored or len(stored) < MAX_CUSTOM_ENTRIES:
                stored[key[:MAX_CUSTOM_KEY]] = str(value)[:MAX_CUSTOM_VALUE]

    async def find_file(self, index: int, file: str | Binary) -> Binary:
        if isinstance(file, Binary):
            return file
        if not 0 <= index < len(self._view.items):
            raise NodeError(f"There is no input item {index}")
        return file_of(self._view.items[index], file)

    async def read_file(self, index: int, file: str | Binary) -> Bytes:
        return Bytes(self._scene.binaries.get(await self.find_file(index, file)))

    async def prepare_file(
        self, data: Bytes, file_name: str | None = None, mime_type: str | None = None
    ) -> Binary:
        return await self.fill_file(describe(data.content, file_name, mime_type), data)

    async def fill_file(self, file: Binary, data: Bytes) -> Binary:
        return self._scene.binaries.put(data.content, file)

    async def to_text(self, data: Bytes, encoding: str | None = None) -> str:
        if encoding == "base64":
            return base64.b64encode(data.content).decode()
        if encoding == "hex":
            return data.content.hex()
        return data.content.decode(codec_named(encoding), "replace").removeprefix(MARK)

    async def http_request(self, options: JsonObject | str) -> object:
        from taskcell_engine.http import Network, helpers

        await self._scene.before_effect()
        return await helpers.http_request(self._scene.services.get(Network), options)

    async def legacy_request(
        self, target: JsonObject | str, more: JsonObject | None = None
    ) -> object:
        options = {**(more or {}), "url": target} if isinstance(target, str) else target
        from taskcell_engine.http import Network, helpers

        await self._scene.before_effect()
        return await helpers.legacy_request(self._scene.services.get(Network), options)


_FUNCTIONS: dict[str, HostFunction] = {
    "workflow.items": _Calls.items,
    "workflow.ancestors": _Calls.ancestors,
    "workflow.node": _Calls.node,
    "workflow.env": _Calls.env,
    "workflow.staticData": _Calls.static_data,
    "workflow.setStaticData": _Calls.set_static_data,
    "workflow.customData": _Calls.custom_data,
    "workflow.setCustomData": _Calls.set_custom_data,
    "helpers.httpRequest": _Calls.http_request,
    "helpers.request": _Calls.legacy_request,
    "helpers.assertBinaryData": _Calls.find_file,
    "helpers.getBinaryDataBuffer": _Calls.read_file,
    "helpers.prepareBinaryData": _Calls.prepare_file,
    "helpers.setBinaryDataBuffer": _Calls.fill_file,
    "helpers.binaryToString": _Calls.to_text,
}

FOR_SCRIPTS = tuple(_FUNCTIONS)
# An expression may evaluate text that came in an item, so it gets no helper or static data.
FOR_EXPRESSIONS = tuple(
    f"workflow.{name}"
    for name in ("items", "ancestors", "node", "env", "customData", "setCustomData")
)


def host_functions(view: "Surroundings", names: Collection[str]) -> dict[str, HostFunction]:
    """The named functions, answering for this node run."""
    calls = _Calls(view)
    return {name: partial(_call, calls, name) for name in names}


async def _call(calls: _Calls, name: str, *arguments: object) -> object:
    function = _FUNCTIONS[name]
    try:
        return await function(calls, *_converted(name, function, arguments))
    except NodeError as error:
        raise HostError(error.type, error.message) from error


def _converted(name: str, function: HostFunction, arguments: tuple[object, ...]) -> list[object]:
    types, required = _parameter_types(function)
    if len(arguments) < required:
        raise HostError("TypeError", f"{name} needs {required} argument(s)")
    converted: list[object] = []
    for number, (argument, kind) in enumerate(zip(arguments, types, strict=False), 1):
        try:
            converted.append(msgspec.convert(argument, kind))
        except msgspec.ValidationError as error:
            raise HostError("TypeError", f"Argument {number} of {name}: {error}") from error
    return converted


@cache
def _parameter_types(function: Callable[..., object]) -> tuple[list[Any], int]:
    _, *parameters = signature(function).parameters.values()
    hints = get_type_hints(function)
    return [hints[p.name] for p in parameters], sum(p.default is p.empty for p in parameters)
