"""Workflow files on disk."""

from functools import cached_property
from pathlib import Path

from taskcell_engine.errors import WorkflowError
from taskcell_engine.loader import load_workflow
from taskcell_engine.workflow import Workflow


class Library:
    """The workflows in a folder. They are read when one is first asked for."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._unreadable: list[str] = []

    def find(self, workflow_id: str) -> Workflow | None:
        """The workflow with this id or, as many exports have none, in the file `ID.json`."""
        found = {path: w for path, w in self._workflows.items() if w.id == workflow_id}
        found = found or {p: w for p, w in self._workflows.items() if p.stem == workflow_id}
        if len(found) > 1:
            raise WorkflowError(f"{' and '.join(map(str, found))} have the same id '{workflow_id}'")
        if not found and self._unreadable:
            raise WorkflowError(
                f"no readable file has the id '{workflow_id}'. {self._unreadable[0]}"
            )
        return next(iter(found.values()), None)

    @cached_property
    def _workflows(self) -> dict[Path, Workflow]:
        workflows = {}
        for path in sorted(self._folder.glob("*.json")) if self._folder else ():
            try:
                workflows[path] = load_workflow(path)
            except WorkflowError as error:
                self._unreadable.append(f"{path}: {error}")
        return workflows
