"""The workflow around a script, fetched from the caller piece by piece as the script asks."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import msgspec

from . import codec
from .host import Call, refusal

Item = dict[str, Any]


class Workflow:
    """One task's input and context, and what it has fetched and changed."""

    def __init__(self, items: list[Item], context: dict[str, Any], call: Call) -> None:
        self.items = items
        self.context = context
        self.call = call
        self.item_index = 0
        self.new_custom_data: dict[str, str] = {}
        self._answers: dict[tuple[object, ...], Any] = {}
        self._static_data_as_fetched: dict[str, bytes] = {}

    @property
    def item(self) -> Item | None:
        return self.items[self.item_index] if self.items else None

    def original_index(self, position: int) -> int:
        """Where the item at this position came in, as the script may have sorted the input."""
        match self.items[position : position + 1]:
            case [{"pairedItem": {"item": int(index)}}] if position >= 0:
                return index
        return position

    def fetch(self, function: str, *arguments: object) -> Any:
        """Call a workflow function, at most once for the same arguments."""
        key = (function, *arguments)
        if key not in self._answers:
            try:
                self._answers[key] = self.call(f"workflow.{function}", *arguments)
            except Exception as error:
                self._answers[key] = error
        answer = self._answers[key]
        if isinstance(answer, Exception):
            raise answer.with_traceback(None)
        return answer

    def about(self, context_key: str) -> Any:
        """The facts on the node that the context names under this key."""
        return self.fetch("node", self.context.get(context_key, {}).get("name"))

    def static_data(self, scope: str) -> Any:
        if scope not in ("global", "node"):
            raise ValueError(f"static data is 'global' or 'node', not {scope!r}")
        data = self.fetch("staticData", scope)
        if scope not in self._static_data_as_fetched:
            self._static_data_as_fetched[scope] = codec.encode(data)
        return data

    def save_changes(self) -> None:
        for scope, before in self._static_data_as_fetched.items():
            data = codec.encode(self.static_data(scope), f"_getWorkflowStaticData({scope!r})")
            if data != before:
                self.call("workflow.setStaticData", scope, msgspec.Raw(data))
        if self.new_custom_data:
            self.call("workflow.setCustomData", self.new_custom_data)


class Input:
    """`_input`"""

    def __init__(self, workflow: Workflow) -> None:
        self._workflow = workflow

    def all(self) -> list[Item]:
        return self._workflow.items

    def first(self) -> Item | None:
        return next(iter(self.all()), None)

    def last(self) -> Item | None:
        return next(reversed(self.all()), None)

    @property
    def item(self) -> Item | None:
        return self._workflow.item

    @property
    def params(self) -> object:
        return self._workflow.about("prevNode")["params"]

    @property
    def context(self) -> object:
        return self._workflow.about("prevNode")["context"]


class OtherNode:
    """`_('Name')`"""

    def __init__(self, workflow: Workflow, name: str) -> None:
        self._workflow = workflow
        self._name = name

    def all(self, branchIndex: int | None = None, runIndex: int | None = None) -> list[Item]:
        items: list[Item] = self._workflow.fetch("items", self._name, branchIndex, runIndex)
        return items

    def first(self, branchIndex: int | None = None, runIndex: int | None = None) -> Item | None:
        return next(iter(self.all(branchIndex, runIndex)), None)

    def last(self, branchIndex: int | None = None, runIndex: int | None = None) -> Item | None:
        return next(reversed(self.all(branchIndex, runIndex)), None)

    def itemMatching(self, index: int) -> object:
        ancestors = self._workflow.fetch("ancestors", self._name)
        index = self._workflow.original_index(index)
        if not 0 <= index < len(ancestors["matches"]):
            raise IndexError(f"there is no input item {index} to trace back to {self._name!r}")
        match = ancestors["matches"][index]
        if isinstance(match, dict):
            raise refusal(match)
        return ancestors["items"][match]

    def pairedItem(self, index: int | None = None) -> object:
        return self.itemMatching(self._workflow.item_index if index is None else index)

    @property
    def item(self) -> object:
        return self.pairedItem()

    @property
    def isExecuted(self) -> object:
        return self._workflow.fetch("node", self._name)["executed"]

    @property
    def params(self) -> object:
        return self._workflow.fetch("node", self._name)["params"]

    @property
    def context(self) -> object:
        return self._workflow.fetch("node", self._name)["context"]


class _KeysAsAttributes:
    def __getitem__(self, key: str) -> object:
        raise NotImplementedError

    def __getattr__(self, name: str) -> object:
        if name.startswith("__"):
            raise AttributeError(name)
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"there is no key {name!r}") from None


class Fetched(_KeysAsAttributes, Mapping[str, object]):
    """An object that is not asked for until the script looks inside it."""

    def __init__(self, fetch: Callable[[], Mapping[str, object]]) -> None:
        self._fetch = fetch

    def __getitem__(self, key: str) -> object:
        return self._fetch()[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fetch())

    def __len__(self) -> int:
        return len(self._fetch())


class Nodes(_KeysAsAttributes):
    """`_node`"""

    def __init__(self, workflow: Workflow) -> None:
        self._workflow = workflow

    def __getitem__(self, name: str) -> object:
        return _NodeAtPosition(self._workflow, name)


class _NodeAtPosition(_KeysAsAttributes):
    """`_node['Name']`, which picks an item by its position and not by lineage."""

    def __init__(self, workflow: Workflow, name: str) -> None:
        self._workflow = workflow
        self._name = name

    def __getitem__(self, key: str) -> object:
        if key not in ("json", "binary"):
            return self._workflow.fetch("node", self._name)["params" if key == "parameter" else key]
        items = OtherNode(self._workflow, self._name).all()
        index = self._workflow.item_index
        if index >= len(items):
            raise IndexError(f"node {self._name!r} has no item at position {index}")
        return items[index].get(key, {})


class CustomData:
    """`_execution.customData`"""

    def __init__(self, workflow: Workflow) -> None:
        self._workflow = workflow

    def set(self, key: str, value: object) -> None:
        self._workflow.new_custom_data[key] = str(value)

    def setAll(self, entries: Mapping[str, object]) -> None:
        for key, value in entries.items():
            self.set(key, value)

    def get(self, key: str) -> str | None:
        return self.getAll().get(key)

    def getAll(self) -> dict[str, str]:
        return {**self._workflow.fetch("customData"), **self._workflow.new_custom_data}


class Execution(dict[str, object], _KeysAsAttributes):
    """`_execution`. Its `customData` is not a key, so that it can be returned as it is."""

    def __init__(self, workflow: Workflow) -> None:
        super().__init__(workflow.context.get("execution", {}))
        self.customData = CustomData(workflow)

    def __missing__(self, key: str) -> object:
        return vars(self)[key]
