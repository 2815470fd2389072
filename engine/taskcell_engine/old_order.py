"""The rules that only n8n's old, breadth-first order (v0) has.

When the first items reach a node with several inputs, the branches that feed its other inputs are
made to run, with one empty item if need be.
"""

from collections.abc import Iterator

from taskcell_engine.state import State, Step
from taskcell_engine.workflow import Connection, Workflow


def nodes_to_force(
    workflow: Workflow, state: State, arrival: Connection, run: int, has_items: bool
) -> Iterator[str]:
    """The nodes to start with an empty item. Put each on the stack before asking for the next."""
    siblings = {way.target for way in workflow.outgoing(arrival.source)}
    for way in workflow.incoming(arrival.target):
        feeder = way.source
        if feeder == arrival.source or (
            feeder in siblings and _is_fed(workflow, state, feeder, run)
        ):
            continue
        head = _head_of_branch(workflow, state, feeder, siblings)
        if head is None or _is_fed(workflow, state, head, run):
            continue
        if has_items or arrival.source not in workflow.upstream(head):
            yield head


def lacks_input(workflow: Workflow, step: Step) -> bool:
    """Whether a forced node has too many live inputs to run with just its one empty item."""
    needed = len(step.data.main) + 2
    if workflow.connected_inputs(step.node) < needed:
        return False
    live = {
        way.input
        for way in workflow.incoming(step.node)
        if any(not workflow.nodes[n].disabled for n in (way.source, *workflow.upstream(way.source)))
    }
    return live.issuperset(range(needed))


def main_input(workflow: Workflow, step: Step) -> int:
    """The input that must have items: the first, unless only a loop has come back to the node."""
    if step.data.main[0] or not step.source.main or step.source.main[0] is not None:
        return 0
    loop = {step.node, *workflow.downstream(step.node)}
    arrivals = enumerate(zip(step.data.main, step.source.main, strict=True))
    return next((i for i, (items, came) in arrivals if items and came and came.node in loop), 0)


def _head_of_branch(
    workflow: Workflow, state: State, feeder: str, siblings: set[str]
) -> str | None:
    """The earliest node before `feeder` that has not run, unless the branch will run anyway."""
    queued = {step.node for step in state.execution_data.stack}
    head = None
    for name in _ancestry(workflow, feeder):
        if name in queued or (name != feeder and name in siblings):
            return None
        if state.run_count(name):
            break
        head = name
    return head


def _ancestry(workflow: Workflow, name: str) -> list[str]:
    """The node and its ancestors, each after all those of them that it leads to."""
    finished: list[str] = []
    seen = {name}
    path = [(name, reversed(workflow.incoming(name)))]
    while path:
        if way := next((way for way in path[-1][1] if way.source not in seen), None):
            seen.add(way.source)
            path.append((way.source, reversed(workflow.incoming(way.source))))
        else:
            finished.append(path.pop()[0])
    return finished[::-1]


def _is_fed(workflow: Workflow, state: State, name: str, run: int) -> bool:
    """Whether the same-numbered run of a parent has sent items to the node's first input."""
    return any(
        state.result_data.run_data[way.source][run].output(way.output)
        for way in workflow.incoming(name)
        if way.input == 0 and run < state.run_count(way.source)
    )
