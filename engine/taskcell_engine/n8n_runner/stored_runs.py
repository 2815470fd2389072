"""Reads n8n's run data into the engine's types. Any node may have written it, so it is lenient."""

from typing import Any, cast

import msgspec
from msgspec import Raw, Struct

from taskcell_engine.items import Binary, Item, JsonObject, Link, Pairing, Source
from taskcell_engine.n8n_runner.messages import Origin
from taskcell_engine.state import Ports, RunRecord

_ABSENT = Raw()


class _Item(Struct, rename="camel", gc=False):
    json: Raw = Raw(b"{}")
    binary: Raw = _ABSENT
    paired_item: Any = None
    error: Raw = _ABSENT


class _FailedItem(Item, frozen=True, gc=False):
    """From a node that continued past an error."""

    error: Raw = _ABSENT

    def linked(self, paired: Pairing) -> Item:
        return msgspec.structs.replace(self, paired=paired)


class _Link(Struct, rename="camel", gc=False):
    item: int
    input: int | None = None
    source_overwrite: Origin | None = None


class _Outputs(Struct):
    main: list[list[_Item] | None] = []


class _Run(Struct, rename="camel"):
    execution_index: int = 0
    source: list[Origin | None] | None = None
    data: _Outputs | None = None


def read_runs(runs: Raw) -> list[RunRecord]:
    return [_record(run or _Run()) for run in msgspec.json.decode(runs, type=list[_Run | None])]


def read_items(items: Raw) -> list[Item]:
    return _items(msgspec.json.decode(items, type=list[_Item]))


def source_of(origin: Origin | None) -> Source | None:
    if origin is None:
        return None
    output, run = origin.previous_node_output, origin.previous_node_run
    return Source(origin.previous_node, output or 0, run or 0)


def true_source(items: bytes) -> Source | None:
    """A tool's input comes from an agent that is still running, and says where the agent's did."""
    return next((link.source for item in read_items(Raw(items)) for link in item.links), None)


def _record(run: _Run) -> RunRecord:
    return RunRecord(
        execution_index=run.execution_index,
        source=[source_of(origin) for origin in run.source or ()],
        data=Ports(main=[_items(output or []) for output in run.data.main]) if run.data else None,
    )


def _items(stored: list[_Item]) -> list[Item]:
    return list(map(_item, stored))


def _item(stored: _Item) -> Item:
    # Lineage never looks inside an item's data or files, so they reach the script unparsed.
    json, binary = cast(JsonObject, stored.json), cast(dict[str, Binary], stored.binary) or None
    paired = _pairing(stored.paired_item)
    if stored.error:
        return _FailedItem(json, binary, paired, stored.error)
    return Item(json, binary, paired)


def _pairing(paired: object) -> Pairing:
    if isinstance(paired, list):
        return tuple(link for link in map(_link, paired) if link is not None)
    return _link(paired)


def _link(written: object) -> int | Link | None:
    if written is None:
        return None
    try:
        link: int | _Link = msgspec.convert(written, int | _Link, strict=False)
    except msgspec.ValidationError:
        return None
    if isinstance(link, int):
        return link
    return Link(link.item, link.input or 0, source_of(link.source_overwrite))
