"""Items, and the links that lead from each back to the items it came from.

Nothing here is ever mutated, and neither is anything inside an item's `json`: nodes and stored runs
share them without copying. Encoded with msgspec, they have n8n's field names.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

from msgspec import Struct, field

JsonObject: TypeAlias = dict[str, Any]


class Source(Struct, frozen=True, gc=False):
    """One output of one run of a node."""

    node: str = field(name="previousNode")
    output: int = field(default=0, name="previousNodeOutput")
    run: int = field(default=0, name="previousNodeRun")


class Link(Struct, frozen=True, gc=False, omit_defaults=True):
    """Points at an item on one of a node's inputs, or, given a `source`, at an item there."""

    item: int
    input: int = 0
    source: Source | None = field(default=None, name="sourceOverwrite")


# A bare number is a link to that item of the first input.
Pairing: TypeAlias = int | Link | tuple[int | Link, ...] | None


class Binary(Struct, frozen=True, gc=False, omit_defaults=True, rename="camel"):
    """Describes a file. `id` finds its content in a `BinaryStore`.

    A file that a pin or a script spells out has no `id`, and its content is in `data`, as base64.
    """

    mime_type: str | None = None
    file_type: str | None = None
    file_extension: str | None = None
    data: str | None = None
    directory: str | None = None
    file_name: str | None = None
    id: str | None = None
    file_size: str | int | None = None
    size: int | None = field(default=None, name="bytes")


class Item(Struct, frozen=True, gc=False, omit_defaults=True):
    """One record on its way through a workflow."""

    # As in n8n, a response or an old script can leave any JSON here. See `NodeType.any_json`.
    json: JsonObject
    binary: dict[str, Binary] | None = None
    paired: Pairing = field(default=None, name="pairedItem")

    def with_json(self, json: JsonObject) -> "Item":
        """New data, with this item's files and links."""
        return Item(json, self.binary, self.paired)

    def linked(self, paired: Pairing) -> "Item":
        """This item's data and files, with other links."""
        return Item(self.json, self.binary, paired)

    @property
    def fields(self) -> JsonObject:
        """`json`, in a field of its own if it is not an object."""
        return self.json if type(self.json) is dict else {"data": self.json}

    @property
    def links(self) -> tuple[Link, ...]:
        """`paired`, however it is spelled, as a tuple of links."""
        if self.paired is None:
            return ()
        several = self.paired if isinstance(self.paired, tuple) else (self.paired,)
        return tuple(Link(link) if isinstance(link, int) else link for link in several)


# A list of items for each of a node's outputs.
Outputs: TypeAlias = list[list[Item]]


def as_input(items: Sequence[Item], input_index: int = 0) -> list[Item]:
    """Link each item to its own place on an input, so that passing it on keeps the lineage."""
    if input_index:
        return [item.linked(Link(index, input_index)) for index, item in enumerate(items)]
    return [
        item if item.paired == index and type(item) is Item else Item(item.json, item.binary, index)
        for index, item in enumerate(items)
    ]
