"""What can be told about a plan without running it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from taskcell_engine.errors import WorkflowError
from taskcell_engine.expressions import is_template, referenced_nodes, referenced_nodes_in_code
from taskcell_engine.plan import Plan, Prepared, describe_obstacles, make_sub_plan
from taskcell_engine.registry import BUILT_IN, LANGCHAIN
from taskcell_engine.workflow import Workflow

_CODE_PARAMETERS = ("jsCode", "pythonCode", "functionCode")
_CALLERS = (BUILT_IN + "executeWorkflow", LANGCHAIN + "toolWorkflow")


@dataclass
class Findings:
    """Any of `obstacles` keeps a workflow from starting. `warnings` do not."""

    obstacles: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def survey(plan: Plan, find_workflow: Callable[[str], Workflow | None]) -> Findings:
    """What to know before a run, about the plan and the sub-workflows that it names."""
    workflow = plan.workflow
    findings = Findings(warnings=list(_oddities(workflow)))
    if workflow.loose_ends and len(workflow.nodes) > 1 and not workflow.outgoing(plan.start):
        cut_off = f"Nothing is connected to '{plan.start}', so no other node would run"
        findings.obstacles += [cut_off, *findings.warnings]
        findings.warnings = []
    if obstacles := plan.obstacles():
        findings.obstacles.append(describe_obstacles(obstacles))
    plans, seen = [plan], {plan.workflow.id}
    for caller in plans:
        for node, wanted in _sub_workflow_ids(caller):
            if wanted not in seen:
                seen.add(wanted)
                plans += _sub_plan(node, wanted, find_workflow, findings)
    return findings


def advice(plan: Plan) -> Iterator[str]:
    """What may not work as the author expects."""
    for prepared in plan.nodes.values():
        for each in _running(plan, prepared):
            yield from _missing_references(plan.workflow, each)
            yield from _clamped_retries(each)
        yield from _order_by_position(plan, prepared.node.name)


def _oddities(workflow: Workflow) -> Iterator[str]:
    for name in workflow.shadowed:
        yield f"Several nodes are named '{name}'; only the last one is used"
    for way in workflow.loose_ends:
        missing = way.target if way.source in workflow.nodes else way.source
        yield (
            f"The connection from '{way.source}' to '{way.target}' is ignored: "
            f"there is no node named '{missing}'"
        )


def _running(plan: Plan, prepared: Prepared) -> list[Prepared]:
    """The node and those that serve it, unless it is not going to run."""
    runs = not prepared.node.disabled and prepared.node.name not in plan.pins
    return prepared.with_sub_nodes() if runs else []


def _sub_workflow_ids(plan: Plan) -> Iterator[tuple[str, str]]:
    for prepared in (each for step in plan.nodes.values() for each in _running(plan, step)):
        if prepared.node.type in _CALLERS:
            from taskcell_engine.nodes.execute_workflow import workflow_id

            wanted = workflow_id(prepared.node.parameters.get("workflowId", ""))
            if prepared.node.parameters.get("source") == "database" and not is_template(wanted):
                yield prepared.node.name, wanted.removeprefix("=")


def _sub_plan(
    node: str, wanted: str, find_workflow: Callable[[str], Workflow | None], findings: Findings
) -> Iterator[Plan]:
    calls = f"'{node}' calls the workflow '{wanted}'"
    try:
        workflow = find_workflow(wanted)
    except WorkflowError as error:
        findings.warnings.append(f"{calls}, but {error}")
        return
    if workflow is None:
        findings.warnings.append(f"{calls}, which is not there. Put its file in --workflows DIR")
        return
    try:
        yield make_sub_plan(workflow)
    except WorkflowError as error:
        findings.obstacles.append(f"{calls}. {error}")


def _missing_references(workflow: Workflow, prepared: Prepared) -> Iterator[str]:
    parameters = prepared.node.parameters
    names = referenced_nodes(parameters)
    for key in _CODE_PARAMETERS:
        if isinstance(code := parameters.get(key), str):
            names |= referenced_nodes_in_code(code)
    for name in sorted(names - workflow.nodes.keys()):
        yield f"'{prepared.node.name}' refers to '{name}', which is not in the workflow"


def _clamped_retries(prepared: Prepared) -> Iterator[str]:
    if (written := prepared.node.retry) is None:
        return
    name, used = prepared.node.name, written.clamped()
    if used.tries != written.tries:
        yield f"'{name}' asks for {written.tries} tries, which is clamped to {used.tries}"
    if used.pause_ms != written.pause_ms:
        yield (
            f"'{name}' asks for {written.pause_ms:g} ms between tries, "
            f"which is clamped to {used.pause_ms:g}"
        )


def _order_by_position(plan: Plan, name: str) -> Iterator[str]:
    workflow = plan.workflow
    by_output: dict[int, dict[str, None]] = {}
    for way in workflow.outgoing(name) if workflow.depth_first else ():
        by_output.setdefault(way.output, {})[way.target] = None
    # A loop's two outputs never have items in the same run.
    is_loop = workflow.nodes[name].type == BUILT_IN + "splitInBatches"
    together = {target: None for targets in by_output.values() for target in targets}
    for targets in by_output.values() if is_loop else [together]:
        if len(targets) > 1:
            ordered = sorted(targets, key=workflow.canvas_order, reverse=True)[::-1]
            yield (
                f"The order after '{name}' depends on canvas position: "
                f"{', then '.join(map(repr, ordered))}"
            )
