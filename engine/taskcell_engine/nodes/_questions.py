"""Work that takes JavaScript, done in a cell: users' regular expressions, and loose formats.

A regular expression can run for ever, so the engine never runs one itself. Arguments travel as
data and are never evaluated.
"""

from collections.abc import Sequence
from itertools import chain
from typing import Literal, TypeAlias

import msgspec

from taskcell import Limits
from taskcell_engine.expressions import js
from taskcell_engine.node import NodeError, NodeRun
from taskcell_engine.nodes._runaways import Search

Function: TypeAlias = Literal[
    "search", "replace", "iso", "millis", "parseDate", "repair", "literal"
]
Question: TypeAlias = tuple[Function, *tuple[str, ...]]

_SCRIPT = "return $answerQuestions($json.questions)"
_ANSWERS = msgspec.json.Decoder(list[tuple[js.Value, str | None]])
_MAX_MESSAGE_LENGTH = 300


async def ask_all(run: NodeRun, questions: Sequence[Question]) -> list[js.Value | NodeError]:
    """An answer or an error for each question."""
    if not (distinct := list(dict.fromkeys(questions))):
        return []
    has_pattern = any(question[0] in ("search", "replace") for question in distinct)
    job = "A regular expression" if has_pattern else "Reading a value"

    async def ask(part: Sequence[Question]) -> list[js.Value | NodeError]:
        limits = Limits(cpu_seconds=_cpu_seconds(part)) if has_pattern else None
        items = [{"json": {"questions": part}}]
        output = await run.script(_SCRIPT, items, mode="value", limits=limits)
        return [
            value if problem is None else NodeError(problem[:_MAX_MESSAGE_LENGTH])
            for value, problem in _read_answers(output, len(part))
        ]

    search = Search(run, ask, lambda error: NodeError(f"{job} did not finish: {error}"))
    answers = dict(zip(distinct, await search.answers(distinct), strict=True))
    return [answers[question] for question in questions]


def _read_answers(output: bytes, count: int) -> list[tuple[js.Value, str | None]]:
    try:
        return _ANSWERS.decode(output)
    except (msgspec.DecodeError, RecursionError) as error:
        return [(None, f"The value cannot be read: {error}")] * count


def _cpu_seconds(questions: Sequence[Question]) -> float:
    """Ample for any pattern that does not backtrack out of hand."""
    characters = sum(map(len, chain.from_iterable(questions)))
    return min(2 + len(questions) // 5_000 + characters // 5_000_000, 30)


class Questions:
    """Lets synchronous code use a cell: go through it once to ask, `fetch`, and go again."""

    def __init__(self, run: NodeRun) -> None:
        self.run = run
        self._answers: dict[Question, js.Value | NodeError] = {}
        self._open: list[Question] = []

    def ask(self, question: Question) -> js.Value:
        """The answer, or `UNDEFINED` if it is yet to be fetched. Raises its error."""
        answer = self._answers.get(question, js.UNDEFINED)
        if answer is js.UNDEFINED:
            self._open.append(question)
        elif isinstance(answer, NodeError):
            raise NodeError(answer.message)
        return answer

    async def fetch(self) -> bool:
        """Answer the open questions, and tell whether there were any."""
        asked, self._open = self._open, []
        if asked:
            self._answers.update(zip(asked, await ask_all(self.run, asked), strict=True))
        return bool(asked)
