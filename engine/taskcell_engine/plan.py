"""Settles, before anything runs, where an execution starts and whether its nodes can run."""

import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from msgspec.structs import replace

from taskcell_engine import schema
from taskcell_engine.errors import WorkflowError
from taskcell_engine.expressions import Tree
from taskcell_engine.items import Item, JsonObject
from taskcell_engine.node import NodeType
from taskcell_engine.registry import BUILT_IN, find_node_type
from taskcell_engine.state import Execution, Ports, Step
from taskcell_engine.workflow import Node, NodeNames, Role, Workflow

_OTHER_TRIGGERS = tuple(BUILT_IN + name for name in ("webhook", "cron", "interval", "start"))


@dataclass(frozen=True)
class Prepared:
    """A node with its type looked up and its defaults filled in."""

    node: Node
    type: NodeType | None = None
    # The parameters whose expressions are evaluated.
    evaluated: JsonObject = field(default_factory=dict)
    inputs: int = 1
    outputs: int = 1
    required_inputs: Collection[int] = ()
    refusals: list[str] = field(default_factory=list)
    sub_nodes: dict[Role, list["Prepared"]] = field(default_factory=dict)

    def with_sub_nodes(self) -> list["Prepared"]:
        subs = (sub for subs in self.sub_nodes.values() for sub in subs)
        return [self, *(each for sub in subs for each in sub.with_sub_nodes())]

    @cached_property
    def tree(self) -> Tree:
        return Tree(self.evaluated)

    @cached_property
    def uses_static_data(self) -> bool:
        return any(p.type and p.type.uses_static_data(p.node) for p in self.with_sub_nodes())


@dataclass(frozen=True)
class Plan:
    """A workflow, ready to run from `start`. `nodes` are those that it can reach."""

    workflow: Workflow
    start: str
    until: str | None
    nodes: dict[str, Prepared]
    pins: Mapping[str, list[Item]]

    def obstacles(self) -> list[Prepared]:
        """The nodes that would have to run and cannot."""
        return [
            prepared
            for name, prepared in self.nodes.items()
            if prepared.refusals and not prepared.node.disabled and name not in self.pins
        ]

    def with_input(self, items: list[Item]) -> "Plan":
        """The plan for starting with these items. They stand in for a trigger that we lack."""
        start = self.nodes[self.start]
        pins = {name: pinned for name, pinned in self.pins.items() if name != self.start}
        if start.refusals or (not items and start.type and start.type.trigger):
            pins[self.start] = items
        return Plan(self.workflow, self.start, self.until, self.nodes, pins)

    def new_execution(self, items: list[Item] | None = None, mode: str = "manual") -> Execution:
        """An execution that is about to run the start node, by default with one empty item."""
        execution = Execution(id=os.urandom(16).hex(), mode=mode)
        first = Step(node=self.start, data=Ports(main=[[Item({})] if items is None else items]))
        execution.data.execution_data.stack.append(first)
        execution.data.start_data.destination_node = self.until
        execution.data.result_data.pin_data = dict(self.pins)
        return execution


def draft_plan(
    workflow: Workflow,
    *,
    start: str | None = None,
    until: str | None = None,
    pins: Mapping[str, list[Item]] | None = None,
) -> Plan:
    """A plan that may have obstacles. `pins` replace the workflow's own."""
    given = workflow.pins if pins is None else pins
    pins = {_existing(workflow, name): items for name, items in given.items()}
    until = None if until is None else _existing(workflow, until)
    allowed = workflow.nodes.keys() if until is None else {until, *workflow.upstream(until)}
    start = find_start(workflow, allowed) if start is None else _existing(workflow, start)
    if start not in allowed:
        raise WorkflowError(f"No connection leads from '{start}' to '{until}'")
    reachable = _reachable(workflow, start)
    nodes = {name: _as_step(workflow, name) for name in reachable if name in allowed}
    return Plan(workflow, start, until, nodes, pins)


def make_plan(
    workflow: Workflow,
    *,
    start: str | None = None,
    until: str | None = None,
    pins: Mapping[str, list[Item]] | None = None,
) -> Plan:
    """`draft_plan`, but raises `WorkflowError` that lists the obstacles, if there are any."""
    plan = draft_plan(workflow, start=start, until=until, pins=pins)
    if obstacles := plan.obstacles():
        raise WorkflowError(describe_obstacles(obstacles))
    return plan


def make_sub_plan(workflow: Workflow) -> Plan:
    """The plan for a workflow that another calls. Its pins do not apply."""
    for kind in ("executeWorkflowTrigger", "manualTrigger", "start"):
        for node in workflow.nodes.values():
            if node.type == BUILT_IN + kind:
                return make_plan(workflow, start=node.name, pins={})
    raise WorkflowError("It has no Execute Workflow Trigger")


def describe_obstacles(obstacles: list[Prepared]) -> str:
    lines = [
        f"  '{prepared.node.name}' ({prepared.node.type}): {refusal}"
        for prepared in obstacles
        for refusal in prepared.refusals
    ]
    return "\n".join(
        [
            f"taskcell cannot run {len(obstacles)} of the nodes:",
            *lines,
            "For each, you can give its output with --pin NODE=FILE, disable it, or install a "
            "plug-in that provides its type (docs/writing-a-node.md). Or keep the workflow in "
            "n8n, and run its Code nodes in cells (docs/n8n-runner.md).",
        ]
    )


def find_start(workflow: Workflow, preferred: Collection[str]) -> str:
    """The Manual Trigger, or else the first trigger, or else the only node without an input."""
    nodes = [node for node in workflow.nodes.values() if not node.disabled]
    triggers = [
        node.name
        for endings in (".manualTrigger", "Trigger", _OTHER_TRIGGERS)
        for node in nodes
        if node.type.endswith(endings)
    ]
    if triggers:
        return next((name for name in triggers if name in preferred), triggers[0])
    serving = {way.source for way in workflow.attachments}
    roots = [node for node in nodes if not (workflow.incoming(node.name) or node.name in serving)]
    roots = [node for node in roots if workflow.outgoing(node.name)] or roots
    if len(roots) == 1:
        return roots[0].name
    raise WorkflowError("There is no trigger to start from. Name a node with --start NODE")


def prepare(node: Node) -> Prepared:
    node_type = find_node_type(node.type)
    if node_type is None:
        return Prepared(node, refusals=["this type of node is unknown"])
    if node.version not in node_type.versions:
        known = ", ".join(map(str, node_type.versions))
        return Prepared(
            node, refusals=[f"version {node.version} is not implemented (only {known})"]
        )
    try:
        applied = schema.apply(node_type.parameters(node), node.parameters)
        node = replace(node, parameters=applied.values)
        return Prepared(
            node,
            node_type,
            applied.evaluated,
            node_type.inputs(node),
            node_type.outputs(node),
            node_type.required_inputs(node),
            applied.refusals or node_type.refusals(node),
        )
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        # Parameters can have any shape, and a node should not have to guard each look at them.
        return Prepared(node, refusals=[f"its parameters are malformed ({error})"])


def _as_step(workflow: Workflow, name: str) -> Prepared:
    prepared = prepare(workflow.nodes[name])
    if prepared.type and prepared.type.role:
        return Prepared(prepared.node, refusals=["it takes no items: attach it to an AI node"])
    return _attach(workflow, prepared)


def _attach(workflow: Workflow, prepared: Prepared) -> Prepared:
    """Whatever keeps a sub-node from running keeps the node that it serves from running too."""
    wanted = prepared.type.attachments(prepared.node) if prepared.type else {}
    for role, counts in wanted.items():
        label = role.removeprefix("ai_").replace("_", " ")
        nodes = workflow.attached(prepared.node.name, role)
        if len(nodes) not in counts:
            bound = f"at least {counts[0]}" if len(nodes) < counts[0] else f"at most {counts[-1]}"
            prepared.refusals.append(f"it takes {bound} {label} node(s), and has {len(nodes)}")
            continue
        prepared.sub_nodes[role] = [_as_sub_node(workflow, node, role) for node in nodes]
        prepared.refusals.extend(
            f"its {label} '{sub.node.name}' ({sub.node.type}): {refusal}"
            for sub in prepared.sub_nodes[role]
            for refusal in sub.refusals
        )
    return prepared


def _as_sub_node(workflow: Workflow, node: Node, role: Role) -> Prepared:
    prepared = prepare(node)
    if prepared.type and prepared.type.role != role:
        return Prepared(node, refusals=["this type of node cannot serve as one"])
    return _attach(workflow, prepared)


def _reachable(workflow: Workflow, start: str) -> Iterable[str]:
    found = {start: None}
    pending = [start]
    for name in pending:
        more = [way.target for way in workflow.outgoing(name)]
        if not workflow.depth_first and workflow.connected_inputs(name) > 1:
            # The old order runs whatever feeds the other inputs, reached or not.
            more += workflow.upstream(name)
        pending += [other for other in dict.fromkeys(more) if other not in found]
        found.update(dict.fromkeys(more))
    return found


def _existing(workflow: Workflow, name: str) -> str:
    if (
        name in workflow.nodes
        or (name := NodeNames(workflow.nodes).spelling(name)) in workflow.nodes
    ):
        return name
    from difflib import get_close_matches

    hint = "".join(f". Did you mean '{n}'?" for n in get_close_matches(name, workflow.nodes, n=1))
    raise WorkflowError(f"There is no node named '{name}'{hint}")
