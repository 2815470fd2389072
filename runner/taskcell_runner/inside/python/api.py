"""The names that a script is given. Only those that it reads are built."""

import datetime
from collections.abc import Callable, Set
from functools import partial
from operator import attrgetter

from .host import Helpers, Host
from .workflow import Execution, Fetched, Input, Nodes, OtherNode, Workflow

Builders = dict[str, Callable[[Workflow], object]]


def _now(workflow: Workflow) -> datetime.datetime:
    name = workflow.context.get("timezone", "UTC")
    if name == "UTC":
        return datetime.datetime.now(datetime.UTC)
    import zoneinfo

    return datetime.datetime.now(zoneinfo.ZoneInfo(name))


def _today(workflow: Workflow) -> datetime.datetime:
    return _now(workflow).replace(hour=0, minute=0, second=0, microsecond=0)


def _search(data: object, query: str) -> object:
    import jmespath

    return jmespath.search(query, data)


def _of_node(key: str) -> Callable[[Workflow], object]:
    return lambda workflow: workflow.context.get("node", {}).get(key)


def _of_item(key: str) -> Callable[[Workflow], object]:
    return lambda workflow: (workflow.item or {}).get(key, {})


_OF_THE_TASK: Builders = {
    "_": lambda workflow: partial(OtherNode, workflow),
    "_env": lambda workflow: Fetched(partial(workflow.fetch, "env")),
    "_execution": Execution,
    "_getWorkflowStaticData": lambda workflow: workflow.static_data,
    "_input": Input,
    "_jmesPath": lambda _: _search,
    "_jmespath": lambda _: _search,
    "_mode": lambda workflow: workflow.context.get("mode"),
    "_node": Nodes,
    "_nodeId": _of_node("id"),
    "_nodeVersion": _of_node("version"),
    "_now": _now,
    "_parameter": lambda workflow: Fetched(lambda: workflow.about("node")["params"]),
    "_prevNode": lambda workflow: workflow.context.get("prevNode", {}),
    "_query": lambda _: None,
    "_runIndex": lambda workflow: workflow.context.get("runIndex", 0),
    "_today": _today,
    "_vars": lambda workflow: workflow.context.get("vars", {}),
    "_webhookId": _of_node("webhookId"),
    "_workflow": lambda workflow: workflow.context.get("workflow", {}),
    "helpers": lambda workflow: Helpers(workflow.call),
    "host": lambda workflow: Host(workflow.call),
}

# A script that runs once sees the first item through these.
_OF_THE_ITEM: Builders = {
    "_binary": _of_item("binary"),
    "_itemIndex": lambda workflow: workflow.item_index,
    "_json": _of_item("json"),
}

_RUN_ONCE: Builders = _OF_THE_ITEM | dict.fromkeys(("_items", "items"), attrgetter("items"))
_RUN_FOR_EACH: Builders = _OF_THE_ITEM | dict.fromkeys(("_item", "item"), attrgetter("item"))
_NAMES_FOR_ONCE = frozenset(_OF_THE_TASK | _RUN_ONCE)
_NAMES_FOR_EACH = frozenset(_OF_THE_TASK | _RUN_FOR_EACH)


def offered(workflow: Workflow, each_item: bool) -> Set[str]:
    names = _NAMES_FOR_EACH if each_item else _NAMES_FOR_ONCE
    variables = _variables(workflow)
    return names.union(variables) if variables else names


def provide(
    workflow: Workflow, wanted: set[str], each_item: bool
) -> tuple[dict[str, object], Builders]:
    """The wanted names: values for the whole task, and builders to call before each run."""
    constants = {name: _OF_THE_TASK[name](workflow) for name in wanted & _OF_THE_TASK.keys()}
    constants.update(_variables(workflow))
    builders = _RUN_FOR_EACH if each_item else _RUN_ONCE
    return constants, {name: builders[name] for name in (wanted & builders.keys()) - {*constants}}


def _variables(workflow: Workflow) -> dict[str, object]:
    variables: dict[str, object] = {}
    for name, value in workflow.context.get("variables", {}).items():
        variables[name] = variables[f"_{name}"] = value
    return variables
