"""Finding the templates in a parameter tree, and splitting one into text and code."""

import re
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias, TypeGuard

Path: TypeAlias = tuple[str | int, ...]

# Backslashes are taken in whole runs, which keeps the search linear.
_OPEN = re.compile(r"(?<!\\)(\\*+)\{\{")
_CLOSE = re.compile(r"(?<!\\)(\\*+)\}\}")


class Template(NamedTuple):
    """Code blocks and the texts around them. There is one more text than there are blocks."""

    texts: tuple[str, ...]
    blocks: tuple[str, ...]

    @property
    def keeps_type(self) -> bool:
        """Whether the result is the block's own value, rather than text."""
        return self.texts == ("", "")


def is_template(value: object) -> TypeGuard[str]:
    return isinstance(value, str) and value.startswith("=")


def find_templates(tree: object) -> Iterator[tuple[Path, str]]:
    """Every template in the tree, at any depth, in the order written."""
    pending: list[tuple[Path, object]] = [((), tree)]
    while pending:
        path, value = pending.pop()
        if is_template(value):
            yield path, value
        elif isinstance(value, dict | list):
            children = value.items() if isinstance(value, dict) else enumerate(value)
            pending += reversed([((*path, key), child) for key, child in children])


def split(template: str) -> Template:
    """Split as n8n does: a block ends at the first `}}`, whatever JavaScript would make of it.

    `splitTemplate` in the cell does the same for `$evaluateExpression`.
    """
    texts: list[str] = []
    blocks: list[str] = []
    position = len("=")
    while (opening := _find_unescaped(_OPEN, template, position)) is not None:
        texts.append(template[position:opening].replace("\\\\", "\\"))
        if opening + 2 == len(template):
            return Template(tuple(texts), tuple(blocks))
        closing = _find_unescaped(_CLOSE, template, opening + 2) or len(template)
        blocks.append(template[opening + 2 : closing].replace("\\}}", "}}", 1))
        position = closing + 2
    return Template((*texts, template[position:]), tuple(blocks))


def _find_unescaped(braces: re.Pattern[str], text: str, start: int) -> int | None:
    matches = braces.finditer(text, start)
    return next((match.end(1) for match in matches if len(match[1]) % 2 == 0), None)
