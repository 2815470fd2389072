"""The runner's own failures, as opposed to a script's."""

from taskcell import TaskcellError


class CannotConfine(TaskcellError):
    """This machine lacks something that cells need. There is no unconfined mode."""


class CannotStartCell(TaskcellError):
    """A cell could not be made ready, before it was sent any script."""
