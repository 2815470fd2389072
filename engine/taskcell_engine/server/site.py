"""Which of a folder's workflows are live, with their routes and schedules."""

import asyncio
import logging
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from taskcell_engine.errors import NodeError, WorkflowError
from taskcell_engine.findings import survey
from taskcell_engine.http import Credentials
from taskcell_engine.library import Entry, Library, find_among
from taskcell_engine.nodes.wait import BY_CALL
from taskcell_engine.plan import Plan, draft_plan
from taskcell_engine.registry import BUILT_IN
from taskcell_engine.server.endpoint import Endpoint
from taskcell_engine.server.routes import Route, Routes, path_of
from taskcell_engine.server.timetable import RULES_OF, Rule
from taskcell_engine.server.workers import Workers
from taskcell_engine.workflow import Node, Workflow

log = logging.getLogger("taskcell.serve")

_WEBHOOK = BUILT_IN + "webhook"
# Something other than an outside event starts these.
_STARTED_OTHERWISE = tuple(
    BUILT_IN + name for name in ("manualTrigger", "errorTrigger", "executeWorkflowTrigger")
)


@dataclass(frozen=True, eq=False)
class Schedule:
    plan: Plan
    rules: list[Rule]

    @property
    def key(self) -> str:
        return f"{self.plan.workflow.id}/{self.plan.start}"


@dataclass
class Hosted:
    """What one workflow needs of the server."""

    workflow: Workflow
    routes: list[Route] = field(default_factory=list)
    schedules: list[Schedule] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class Site:
    def __init__(
        self, library: Library, credentials: Credentials, workers: Workers | None = None
    ) -> None:
        self._library, self._credentials, self._workers = library, credentials, workers
        self._entries: dict[Path, Entry] = {}
        # Without those whose id is another's, so that a stray copy breaks no caller.
        self._callable: dict[Path, Entry] = {}
        self.live: dict[Path, Hosted] = {}
        self.problems: dict[Path, str] = {}
        self.routes = Routes()

    @property
    def schedules(self) -> list[Schedule]:
        return [schedule for hosted in self.live.values() for schedule in hosted.schedules]

    def find(self, workflow_id: str) -> Workflow | None:
        return find_among(self._callable, workflow_id)

    async def refresh(self) -> None:
        """Catch up with the folder, and log what has changed."""
        if found := await asyncio.to_thread(self._survey):
            live, problems = found
            if self._workers:
                await self._workers.publish(self._callable)
            self._report(live, problems)
            self.live, self.problems = live, problems
            self.routes = Routes(route for hosted in live.values() for route in hosted.routes)

    def _survey(self) -> tuple[dict[Path, Hosted], dict[Path, str]] | None:
        before, self._entries = self._entries, self._library.refresh()
        if _identities(before) == _identities(self._entries):
            return None
        # Those that are live come first, so that no newcomer can take their ids or paths.
        order = sorted(self._entries, key=lambda p: (not self._kept(p), p not in self.live))
        live, problems = {}, _taken_ids({path: self._entries[path] for path in order})
        self._callable = {path: self._entries[path] for path in order if path not in problems}
        holders: dict[str, Path] = {}
        for path, entry in self._callable.items():
            try:
                if entry.workflow:
                    hosted = self._kept(path) or self._host(entry.workflow)
                    holders |= _claim(hosted, path, holders)
                    live[path] = hosted
            except WorkflowError as error:
                problems[path] = str(error)
            if entry.problem:
                problems[path] = entry.problem
        return live, problems

    def _kept(self, path: Path) -> Hosted | None:
        hosted = self.live.get(path)
        return hosted if hosted and hosted.workflow is self._entries[path].workflow else None

    def _host(self, workflow: Workflow) -> Hosted:
        hosted = Hosted(workflow)
        for node in workflow.nodes.values():
            try:
                if not node.disabled:
                    self._add_trigger(hosted, node)
            except NodeError as error:
                raise WorkflowError(f"'{node.name}': {error.message}") from error
            except (AttributeError, LookupError, TypeError, ValueError) as error:
                raise WorkflowError(f"'{node.name}': malformed parameters ({error})") from error
        return hosted

    def _add_trigger(self, hosted: Hosted, node: Node) -> None:
        workflow = hosted.workflow
        if node.type == _WEBHOOK:
            endpoint = Endpoint.of(node, self._credentials)
            route = Route(path_of(endpoint.node), endpoint, self._plan(hosted, node))
            _check_response_mode(route)
            hosted.routes.append(route)
        elif node.type in RULES_OF:
            rules = list(RULES_OF[node.type](node, workflow.timezone))
            hosted.schedules.append(Schedule(self._plan(hosted, node), rules))
        elif node.type == BUILT_IN + "wait" and node.parameters.get("resume") in BY_CALL:
            Endpoint.of_wait(node, self._credentials)
        elif node.type.endswith("Trigger") and node.type not in _STARTED_OTHERWISE:
            hosted.warnings.append(f"'{node.name}' never fires: {node.type} is not implemented")

    def _plan(self, hosted: Hosted, trigger: Node) -> Plan:
        plan = draft_plan(hosted.workflow, start=trigger.name, pins={})
        findings = survey(plan, self.find)
        if findings.obstacles:
            raise WorkflowError("\n".join(findings.obstacles))
        hosted.warnings += findings.warnings
        return plan

    def _report(self, live: dict[Path, Hosted], problems: dict[Path, str]) -> None:
        for path in self.live.keys() - self._entries.keys():
            log.info("workflow removed", extra={"file": path})
        for path, hosted in live.items():
            if hosted is not self.live.get(path):
                log.info("workflow live", extra={"file": path, **dict(_facts(hosted))})
                for warning in dict.fromkeys(hosted.warnings):
                    log.warning("workflow warning", extra={"file": path, "reason": warning})
        for path, problem in problems.items():
            if problem != self.problems.get(path):
                kept = "; its last version stays live" if path in live else ""
                log.error(f"workflow refused{kept}", extra={"file": path, "reason": problem})


def _identities(entries: dict[Path, Entry]) -> list[int]:
    return [id(entry) for entry in entries.values()]


def _facts(hosted: Hosted) -> Iterator[tuple[str, object]]:
    yield "id", hosted.workflow.id
    if hosted.routes:
        yield "webhooks", [f"{','.join(r.endpoint.methods)} {r.address}" for r in hosted.routes]
    if hosted.schedules:
        yield "schedules", [schedule.plan.start for schedule in hosted.schedules]


def _taken_ids(entries: dict[Path, Entry]) -> dict[Path, str]:
    """The problem of each file that has the id of an earlier one."""
    holders: dict[str, Path] = {}
    return {
        path: f"The id '{entry.workflow.id}' is already taken in {holder.name}"
        for path, entry in entries.items()
        if entry.workflow and (holder := holders.setdefault(entry.workflow.id, path)) != path
    }


def _claim(hosted: Hosted, path: Path, holders: dict[str, Path]) -> dict[str, Path]:
    own: dict[str, Path] = {}
    for claim in (claim for route in hosted.routes for claim in route.claims):
        if holder := holders.get(claim) or own.get(claim):
            raise WorkflowError(f"{claim} is already taken in {holder.name}")
        own[claim] = path
    return own


def _check_response_mode(route: Route) -> None:
    """From version 2, n8n fails each call to a webhook that disagrees with the nodes after it."""
    workflow, mode = route.plan.workflow, route.endpoint.mode
    after = [workflow.nodes[name] for name in workflow.downstream(route.plan.start)]
    responders = {node.name for node in after if node.type == BUILT_IN + "respondToWebhook"}
    if route.endpoint.node.version < 2:
        return
    if mode == "responseNode" and not responders:
        raise NodeError("it responds through a Respond to Webhook node, but leads to none")
    for node in after:
        if node.parameters.get("responseMode") == "responseNode":
            responders -= set(workflow.downstream(node.name))
    if mode != "responseNode" and responders:
        raise NodeError(
            f"'{min(responders)}' would never be heard: set 'responseMode' to 'responseNode', "
            "or remove that node"
        )
