"""Which node runs next. These functions change only the state that they are given, and do no I/O.

A node with one connected input goes on the stack as soon as items reach it. One with several waits
until each has had an arrival, or until nothing else is left to run.
"""

from bisect import bisect_left
from collections.abc import Iterator

from taskcell_engine import old_order
from taskcell_engine.errors import NodeError
from taskcell_engine.items import Item, Outputs, Source
from taskcell_engine.plan import Plan
from taskcell_engine.state import ExecutionData, Ports, Sources, State, Step
from taskcell_engine.workflow import Connection


class Stuck(NodeError):
    """The endless-loop guard: a node came up twice without the inputs that it needs."""


def next_step(plan: Plan, state: State) -> Step | None:
    """Take the next step off the stack, or out of the waiting room if the stack is empty."""
    todo = state.execution_data
    while todo.stack:
        step = todo.stack.pop(0)
        if plan.workflow.depth_first or not old_order.lacks_input(plan.workflow, step):
            return step
        attempt = f"{step.node}:{state.run_count(step.node)}"
        if attempt in todo.deferred:
            raise Stuck(
                f"'{step.node}' would wait for ever for inputs that get no items. "
                "Set the workflow's executionOrder to v1"
            )
        todo.deferred.append(attempt)
        todo.stack.append(step)
    return _release(plan, todo)


def send_on(plan: Plan, state: State, node: str, outputs: Outputs) -> None:
    """Deliver the outputs of a node's latest run along its connections."""
    if node == plan.until:
        return
    run = state.run_count(node) - 1
    for way in _ways_out(plan, node, outputs):
        _arrive(plan, state, way, outputs[way.output], Source(node, way.output, run))


def send_on_if_woken(plan: Plan, state: State) -> None:
    """Deliver the outputs of the run whose wait has just ended, if there is one."""
    node, run = state.result_data.last_node_executed, state.last_run
    if state.execution_data.woken and node is not None and run and run.data:
        state.execution_data.woken = False
        send_on(plan, state, node, [items or [] for items in run.data.main])


def left_waiting(plan: Plan, state: State) -> Iterator[tuple[str, str]]:
    """Each node that items reached in vain, with the reason."""
    waiting = state.execution_data.waiting
    for name, steps in waiting.items():
        if missing := _missing_inputs(plan, steps[0]):
            yield name, f"it needs items on input {missing[0] + 1}, and none came"
        elif blocker := next((n for n in plan.workflow.upstream(name) if n in waiting), None):
            yield name, f"it waits for '{blocker}', which did not run"


def _ways_out(plan: Plan, node: str, outputs: Outputs) -> list[Connection]:
    workflow = plan.workflow
    ways = [
        way
        for way in workflow.outgoing(node)
        if way.target in plan.nodes
        and way.output < len(outputs)
        # In the old order an empty list counts as an arrival, though not on a first input.
        and (outputs[way.output] or (way.input > 0 and not workflow.depth_first))
    ]
    if workflow.depth_first and len(ways) > 1:
        # Bottom right first, as each goes on top of the one before.
        ways.sort(key=lambda way: workflow.canvas_order(way.target), reverse=True)
    return ways


def _arrive(plan: Plan, state: State, way: Connection, items: list[Item], source: Source) -> None:
    todo, workflow = state.execution_data, plan.workflow
    width = workflow.connected_inputs(way.target)
    if width == 1:
        _push(plan, todo, Step.single(way.target, items, source))
        return
    first_arrival = way.target not in todo.waiting
    queue = todo.waiting.setdefault(way.target, [])
    # Arrivals fill the oldest step first, so the steps that have this input are at the front.
    place = bisect_left(queue, True, key=lambda step: step.data.main[way.input] is None)
    if place == len(queue):
        ports, sources = Ports(main=[None] * width), Sources(main=[None] * width)
        queue.append(Step(node=way.target, data=ports, source=sources))
    step = queue[place] = queue[place].with_input(way.input, items, source)
    if None not in step.data.main:
        _push(plan, todo, _leave(todo, way.target))
    elif first_arrival and not workflow.depth_first:
        for name in old_order.nodes_to_force(workflow, state, way, source.run, bool(items)):
            if name in plan.nodes:
                _push(plan, todo, Step.single(name, [Item({})], source))


def _push(plan: Plan, todo: ExecutionData, step: Step) -> None:
    todo.stack.insert(0 if plan.workflow.depth_first else len(todo.stack), step)


def _leave(todo: ExecutionData, name: str) -> Step:
    step = todo.waiting[name].pop(0)
    if not todo.waiting[name]:
        del todo.waiting[name]
    return step


def _release(plan: Plan, todo: ExecutionData) -> Step | None:
    """Let a node run with the inputs that it has, once no waiting node could still feed it."""
    while (name := next((n for n in todo.waiting if _may_leave(plan, todo, n)), None)) is not None:
        step = _leave(todo, name)
        if any(step.data.main):
            ports = Ports(main=[items or [] for items in step.data.main])
            return Step(node=name, data=ports, source=step.source)
    return None


def _may_leave(plan: Plan, todo: ExecutionData, name: str) -> bool:
    fed_by_waiting = not plan.workflow.upstream(name).keys().isdisjoint(todo.waiting)
    return not fed_by_waiting and not _missing_inputs(plan, todo.waiting[name][0])


def _missing_inputs(plan: Plan, step: Step) -> list[int]:
    required = plan.nodes[step.node].required_inputs if plan.workflow.depth_first else ()
    main = step.data.main
    return [index for index in required if index >= len(main) or main[index] is None]
