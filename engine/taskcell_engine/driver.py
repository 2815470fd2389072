"""The main loop: take a step, run its node, record the result, send its items on."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from taskcell_engine import outcome, scheduling
from taskcell_engine.errors import EngineFault, Halt, NodeError, WorkflowError
from taskcell_engine.hooks import Hooks
from taskcell_engine.items import Item, JsonObject, Outputs
from taskcell_engine.plan import Plan, make_sub_plan
from taskcell_engine.services import RunLimits
from taskcell_engine.spill import Spiller
from taskcell_engine.state import (
    TIMED_OUT,
    Call,
    Execution,
    Failure,
    Ports,
    RunRecord,
    Status,
    Step,
    topmost_id,
)
from taskcell_engine.step_runner import StepRunner
from taskcell_engine.surroundings import Scene
from taskcell_engine.waiting import CallsInOrder
from taskcell_engine.workflow import Workflow

# Nodes that do no I/O never give way, so the loop does: to timeouts, signals and other executions.
_TURN_SECONDS = 0.01


class _OverLimit(Halt):
    type = "LimitExceeded"


@dataclass
class _Budget:
    """What an execution and its sub-workflows have used."""

    limits: RunLimits
    node_runs: int = 0
    items: int = 0
    turn_ends: float = 0

    async def spend_on(self, node: str) -> None:
        self.node_runs += 1
        for used, limit, what, option in (
            (self.node_runs, self.limits.node_runs, "node runs", "--max-node-runs"),
            (self.items, self.limits.items, "items", "--max-items"),
        ):
            if used > limit:
                raise _OverLimit(
                    f"Stopped before '{node}' at the limit of {limit:,} {what}. "
                    f"If the workflow is not cycling for ever, raise {option}"
                )
        if time.monotonic() > self.turn_ends:
            await asyncio.sleep(0)
            self.turn_ends = time.monotonic() + _TURN_SECONDS


async def execute(plan: Plan, scene: Scene, hooks: Sequence[Hooks] = ()) -> None:
    """Carry `scene.execution` on from wherever it stands, until it ends or has to wait.

    A failure of the workflow is left in the execution. `EngineFault` and cancellation are too,
    and are then raised again.
    """
    await _Driver(plan, scene, [*hooks, Spiller()], _Budget(scene.services.limits)).run()


@dataclass
class _Driver:
    plan: Plan
    scene: Scene
    hooks: Sequence[Hooks]
    budget: _Budget
    # These two are by workflow id, and shared with every sub-workflow.
    sub_plans: dict[str, Plan] = field(default_factory=dict)
    static_data: dict[str, dict[str, JsonObject]] = field(default_factory=dict)

    async def run(self) -> None:
        execution = self.scene.execution
        execution.started_at = execution.started_at or self.scene.services.clock.now()
        limits = (self.plan.workflow.timeout_seconds, self.budget.limits.seconds)
        seconds = min(filter(None, limits), default=None)
        try:
            for hook in self.hooks:
                await hook.execution_started(self.scene)
            async with asyncio.timeout(seconds):
                await self._take_steps()
        except (scheduling.Stuck, _OverLimit) as error:
            self._end("error", Failure.of(error))
        except TimeoutError:
            message = f"The execution timed out after {seconds:g} s"
            self._end("canceled", Failure(message=message, name=TIMED_OUT))
        except asyncio.CancelledError:
            self._end("canceled", Failure(message="The execution was cancelled"))
            raise
        except EngineFault as error:
            self._end("error", Failure(message=str(error), name="EngineFault"))
            raise
        finally:
            execution.stopped_at = self.scene.services.clock.now()
            for hook in self.hooks:
                await hook.execution_finished(self.scene)

    async def _take_steps(self) -> None:
        execution, state = self.scene.execution, self.scene.execution.data
        scheduling.send_on_if_woken(self.plan, state)
        while execution.status == "running":
            if (step := scheduling.next_step(self.plan, state)) is None:
                for node, reason in scheduling.left_waiting(self.plan, state):
                    await self._skip(node, reason)
                # As in n8n, a node cannot continue past its failure if nothing runs after it.
                error = state.last_run.error if state.last_run else None
                self._end("error" if error else "success", error)
                return
            try:
                await self.budget.spend_on(step.node)
                record = await self._take(step)
            except BaseException:
                # Whatever stopped it, its items stay in the state.
                state.execution_data.stack.insert(0, step)
                raise
            await self.scene.services.keeper.after_node(self.scene, record)
            if record:
                for hook in self.hooks:
                    await hook.node_finished(self.scene, step, record)

    async def _take(self, step: Step) -> RunRecord | None:
        prepared, todo = self.plan.nodes[step.node], self.scene.execution.data.execution_data
        todo.calls_reached = 0
        if todo.calls and not isinstance(prepared.type, CallsInOrder):
            todo.calls.clear()
        for hook in self.hooks:
            await hook.node_started(self.scene, step)
        await self.scene.services.keeper.before_node(self.scene, step, prepared)
        began = time.perf_counter()
        record = RunRecord(start_time=int(time.time() * 1000), source=step.source.main)
        log = partial(self._log, step, record)
        runner = StepRunner(
            self.scene, prepared, step, record, log, self._call_workflow, self.budget.spend_on
        )
        try:
            outputs = await runner.outputs()
        except NodeError as error:
            record.error, record.execution_status = Failure.of(error, step.node), "error"
            self.scene.execution.data.wait_till = todo.resume_suffix = None
            stops = prepared.node.on_error == "stopWorkflow" or isinstance(error, Halt)
            outputs = None if stops else outcome.carry_on(prepared, runner.inputs, error)
        if outputs is None and record.error is None:
            if any(step.data.main) and not step.data.main[runner.main_input]:
                await self._skip(step.node, "in the v0 order it needs items on its first input")
            return None
        record.execution_time = round((time.perf_counter() - began) * 1000, 3)
        self._fold_in(step, record, outputs)
        return record

    def _fold_in(self, step: Step, record: RunRecord, outputs: Outputs | None) -> None:
        state = self.scene.execution.data
        state.add_run(step.node, record)
        if outputs is None:
            state.execution_data.stack.insert(0, step)
            self._end("error", record.error)
            return
        record.data = Ports(main=[*outputs])
        self.budget.items += sum(map(len, outputs))
        if not state.wait_till or not isinstance(self.plan.nodes[step.node].type, CallsInOrder):
            state.execution_data.calls.clear()
        if state.wait_till:
            state.execution_data.stack.insert(0, step)
            record.execution_status = "waiting"
            self._end("waiting")
        else:
            scheduling.send_on(self.plan, state, step.node, outputs)

    def _end(self, status: Status, error: Failure | None = None) -> None:
        self.scene.execution.status = status
        self.scene.execution.data.result_data.error = error

    def _log(self, step: Step, record: RunRecord, line: str) -> None:
        record.logs.append(line)
        for hook in self.hooks:
            hook.node_logged(self.scene, step, line)

    async def _skip(self, node: str, reason: str) -> None:
        for hook in self.hooks:
            await hook.node_skipped(self.scene, node, reason)

    async def _call_workflow(
        self, workflow: Workflow, items: list[Item], *, apart: bool = False
    ) -> Execution:
        state = self.scene.execution.data
        todo = state.execution_data
        if state.wait_till:
            # Retry On Fail is trying again, though the last call only has to wait.
            return todo.calls[-1].execution
        plan = self._plan_for(workflow)
        earlier = None if apart else todo.next_call
        execution = earlier.execution if earlier else plan.new_execution(items, "integrated")
        scene = replace(
            self.scene, workflow=workflow, execution=execution, depth=self.scene.depth + 1
        )
        if apart and self.scene.services.keeper.start_apart(plan, scene):
            return execution
        if not apart:
            todo.calls_reached += 1
            if not earlier:
                execution.id = f"{topmost_id(self.scene.execution.id)}-{execution.id[:12]}"
                todo.calls.append(Call(workflow=workflow, execution=execution))
        if execution.status == "running":
            execution.static_data = self.static_data.setdefault(workflow.id, execution.static_data)
            await replace(self, plan=plan, scene=scene).run()
        return execution

    def _plan_for(self, workflow: Workflow) -> Plan:
        if self.scene.depth >= (limit := self.budget.limits.sub_workflow_depth):
            raise NodeError(
                f"Sub-workflows are nested more than {limit} deep. "
                "If that is not one calling itself for ever, raise --max-depth"
            )
        plan = self.sub_plans.get(workflow.id)
        if plan is None or plan.workflow is not workflow:
            try:
                plan = self.sub_plans[workflow.id] = make_sub_plan(workflow)
            except WorkflowError as error:
                raise NodeError(f"The sub-workflow cannot start. {error}") from error
        return plan
