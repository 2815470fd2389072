"""Users' regular expressions, which are JavaScript's and run in a cell."""

import re
from collections.abc import Iterable
from functools import lru_cache

from taskcell_engine.node import NodeError, NodeRun
from taskcell_engine.nodes._questions import Questions, ask_all

_LITERAL = re.compile(r"/([^\n\r\u2028\u2029]*)/([gimusy]*+)")


def matches(questions: Questions, text: str, pattern: str) -> bool | None:
    """Whether `pattern`, bare or as `/source/flags`, is found. None until it has been fetched."""
    answer = questions.ask(("search", *_source_and_flags(pattern), text))
    return answer if isinstance(answer, bool) else None


async def replace(run: NodeRun, jobs: Iterable[tuple[str, str, str, str]]) -> list[str | NodeError]:
    """The result for each `(source, flags, text, replacement)`, from one task."""
    return await ask_all(run, [("replace", *job) for job in jobs])


@lru_cache(maxsize=256)
def _source_and_flags(pattern: str) -> tuple[str, str]:
    literal = _LITERAL.fullmatch(pattern)
    return (literal[1], literal[2]) if literal else (pattern, "")
