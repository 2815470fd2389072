"""n8n expressions: parameters that start with `=` and hold `{{ JavaScript }}` blocks.

The engine answers paths, literals and basic operators itself (`syntax`, `closures`). Everything
else goes to a JavaScript cell, in one task for the whole node run (`cell`).
"""

from taskcell_engine.errors import ExpressionError
from taskcell_engine.expressions import js
from taskcell_engine.expressions.evaluation import evaluate
from taskcell_engine.expressions.parameters import Parameters
from taskcell_engine.expressions.references import referenced_nodes, referenced_nodes_in_code
from taskcell_engine.expressions.templates import is_template
from taskcell_engine.expressions.tree import Tree
from taskcell_engine.expressions.view import RunView

__all__ = [
    "ExpressionError",
    "Parameters",
    "RunView",
    "Tree",
    "evaluate",
    "is_template",
    "js",
    "referenced_nodes",
    "referenced_nodes_in_code",
]
