"""The Workflow Inputs of Execute Workflow: typed fields that are set on the items it sends."""

from collections.abc import Callable
from functools import partial

from taskcell_engine.expressions import js
from taskcell_engine.node import Item, NodeError, NodeRun
from taskcell_engine.nodes import _convert
from taskcell_engine.nodes._questions import Questions


async def with_workflow_inputs(run: NodeRun) -> list[Item]:
    """The node's items, with the inputs set on top and those marked as removed taken off."""
    mapper = _Mapper(run)
    items = mapper.map_all()
    return mapper.map_all() if await mapper.questions.fetch() else items


class _Mapper:
    def __init__(self, run: NodeRun) -> None:
        self._run = run
        self.questions = Questions(run)
        schema = run.node.parameters["workflowInputs"]["schema"]
        self._types = {entry.get("id"): entry.get("type") for entry in schema}
        self._removed = {entry.get("displayName") for entry in schema if entry.get("removed")}
        self._strict = not run.param("workflowInputs.attemptToConvertTypes")
        self._converters: dict[str, Callable[[js.Value], js.Value]] = {
            **_convert.BY_TYPE,
            "object": partial(_convert.to_object, self.questions),
        }
        if run.version < 1.4 and not run.param("workflowInputs.convertFieldsToString"):
            del self._converters["string"]

    def map_all(self) -> list[Item]:
        return [self._map(item, index) for index, item in enumerate(self._run.items)]

    def _map(self, item: Item, index: int) -> Item:
        values = self._run.param("workflowInputs.value", index) or {}
        if not (values or self._removed):
            return item
        typed = {name: self._typed(name, value, index) for name, value in values.items()}
        return item.with_json(
            {
                name: js.to_json(value)
                for name, value in {**item.json, **typed}.items()
                if name not in self._removed and value is not js.UNDEFINED
            }
        )

    def _typed(self, name: str, value: js.Value, index: int) -> js.Value:
        kind = self._types.get(name)
        if kind not in self._converters or js.is_nullish(value):
            return value
        try:
            if self._strict and kind != ("array" if isinstance(value, list) else js.type_of(value)):
                raise _convert.WrongType(value, f"the type {kind}")
            return self._converters[kind](value)
        except NodeError as error:
            raise NodeError(f"The input '{name}' is invalid. {error.message}", index) from error
