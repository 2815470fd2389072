"""Under the old Continue On Fail, Set leaves out the fields whose expressions cannot be answered.

Old workflows rely on it to read from whichever branch has run.
"""

from taskcell_engine.errors import ExpressionError
from taskcell_engine.node import NodeError, NodeRun


def excuse(run: NodeRun, error: NodeError) -> bool:
    """Whether the fields are left out for this error. If so, it becomes a warning."""
    is_old_setting = run.continue_on_fail and not run.node.on_error_is_set
    if is_excused := is_old_setting and isinstance(error, ExpressionError):
        run.warn(f"Fields were left unset: {error.message}")
    return is_excused
