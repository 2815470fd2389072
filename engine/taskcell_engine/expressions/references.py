"""The nodes that expressions and scripts name, found without running them."""

import re

from taskcell_engine.expressions.templates import find_templates, split

_SINGLE_QUOTED = r"'(?:[^'\\\n]|\\.)*+"
_DOUBLE_QUOTED = r'"(?:[^"\\\n]|\\.)*+'
_NAME = rf"""(?:{_SINGLE_QUOTED}'|{_DOUBLE_QUOTED}"|`[^`\\$]*+`)"""
# Comments and other strings are matched too, so that references inside them are passed over.
_REFERENCE = re.compile(
    rf"""
      (?<![\w$]) (?<![^.]\.) (?: [$_](?:items)?\(\s*+(?P<called>{_NAME})\s*+[,)]
                    | [$_]node\[\s*+(?P<indexed>{_NAME})\s*+\]
                    | \$node\.(?P<bare>[\w$]++) )
    | (?<=\)\.) \$node\[\s*+(?P<of_item>{_NAME})\s*+\]
    | {_SINGLE_QUOTED}'? | {_DOUBLE_QUOTED}"?
    | (?<![:\\])//.*+ | /\*(?s:.*?)(?:\*/|\Z) | ^[ \t]*+\#.*+
    """,
    re.VERBOSE | re.MULTILINE,
)
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|(.))")


def referenced_nodes(tree: object) -> set[str]:
    """The names that the templates in a parameter tree spell out. Computed names are missed."""
    blocks = (block for _, source in find_templates(tree) for block in split(source).blocks)
    return {name for block in blocks for name in referenced_nodes_in_code(block)}


def referenced_nodes_in_code(code: str) -> set[str]:
    """The same for JavaScript or Python source."""
    names = (match for match in _REFERENCE.finditer(code) if match.lastgroup)
    return {match["bare"] or _unquote(match[match.lastgroup or 0]) for match in names} - {""}


def _unquote(literal: str) -> str:
    return _ESCAPE.sub(lambda match: match[2] or chr(int(match[1], 16)), literal[1:-1])
