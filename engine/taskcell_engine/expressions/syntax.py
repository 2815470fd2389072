"""A parser for the small part of JavaScript that the engine answers itself.

It must accept nothing that JavaScript would refuse or read differently. It may refuse anything.
"""

import re
from dataclasses import dataclass
from typing import TypeAlias

from taskcell_engine.expressions import js

# Together these bound the recursion of the parser and of the closures made from its trees.
MAX_TOKENS = 256
MAX_NESTING = 24

_TOKEN = re.compile(
    r"""[ \t\r\n]*+(
        (?:0|[1-9][0-9]*+)(?:\.[0-9]++)?+(?:[eE][+-]?[0-9]++)?+(?![\w$.])
      | (?!\d)[\w$]++
      | '(?:[^'\\\r\n]|\\['"\\nrt])*+' | "(?:[^"\\\r\n]|\\['"\\nrt])*+"
      | [=!]==? | [<>]=? | && | \|\| | \?\? | \?\.(?!\d) | \+(?!\+) | -(?!-) | [*/%!?:.()\[\]{}]
    )""",
    re.VERBOSE,
)
_ESCAPE = re.compile(r"\\(.)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}
_KEYWORDS = {"true": True, "false": False, "null": None, "undefined": js.UNDEFINED}
_UNARY = ("!", "-", "+", "typeof")
_LEVELS = ("|| ??", "&&", "== != === !==", "< <= > >=", "+ -", "* / %")
_PRECEDENCE = {symbol: rank for rank, level in enumerate(_LEVELS) for symbol in level.split()}


class NeedsCell(Exception):
    """Only real JavaScript can be sure of the answer."""


@dataclass(frozen=True, slots=True)
class Literal:
    value: js.Value


@dataclass(frozen=True, slots=True)
class Key:
    """`.name`, `['name']` or `[0]`."""

    name: str
    optional: bool = False


@dataclass(frozen=True, slots=True)
class Computed:
    """`[expression]`."""

    key: "Node"


@dataclass(frozen=True, slots=True)
class Call:
    """`()` or `(argument)`."""

    argument: "Node | None"


@dataclass(frozen=True, slots=True)
class Chain:
    variable: str
    steps: tuple["Step", ...]


@dataclass(frozen=True, slots=True)
class Operation:
    """A unary or binary operator, or `?` with its three operands."""

    symbol: str
    operands: tuple["Node", ...]


Step: TypeAlias = Key | Computed | Call
Node: TypeAlias = Literal | Chain | Operation


def parse(code: str) -> Node:
    parser = _Parser(_tokenize(code))
    tree = parser.expression()
    if parser.peek():
        raise NeedsCell
    return tree


def _tokenize(code: str) -> list[str]:
    tokens: list[str] = []
    position = 0
    while len(tokens) < MAX_TOKENS and (match := _TOKEN.match(code, position)):
        tokens.append(match[1])
        position = match.end()
    if code[position:].strip(" \t\r\n"):
        raise NeedsCell
    return tokens


def _is_name(token: str) -> bool:
    return token.replace("$", "_").isidentifier()


class _Parser:
    def __init__(self, tokens: list[str]) -> None:
        self._tokens = tokens[::-1]
        self._nesting = 0

    def peek(self) -> str:
        return self._tokens[-1] if self._tokens else ""

    def _take(self) -> str:
        if not self._tokens:
            raise NeedsCell
        return self._tokens.pop()

    def _skip(self, token: str) -> bool:
        return self.peek() == token and bool(self._take())

    def _expect(self, token: str) -> None:
        if not self._skip(token):
            raise NeedsCell

    def expression(self) -> Node:
        self._nesting += 1
        if self._nesting > MAX_NESTING:
            raise NeedsCell
        symbols: set[str] = set()
        tree = self._binary(0, symbols)
        if "??" in symbols and symbols & {"&&", "||"}:
            raise NeedsCell  # JavaScript wants parentheses here.
        if self._skip("?"):
            tree = Operation("?", (tree, self._until(":"), self.expression()))
        self._nesting -= 1
        return tree

    def _until(self, closing: str) -> Node:
        tree = self.expression()
        self._expect(closing)
        return tree

    def _binary(self, lowest: int, symbols: set[str]) -> Node:
        tree = self._operand()
        while (rank := _PRECEDENCE.get(self.peek(), -1)) >= lowest:
            symbol = self._take()
            symbols.add(symbol)
            tree = Operation(symbol, (tree, self._binary(rank + 1, symbols)))
        return tree

    def _operand(self) -> Node:
        token = self._take()
        if token in _UNARY:
            return Operation(token, (self._operand(),))
        if token == "(":
            return self._until(")")
        if token[0] == "$":
            return self._chain(token)
        return Literal(self._literal(token))

    def _literal(self, token: str) -> js.Value:
        if token in _KEYWORDS:
            return _KEYWORDS[token]
        if token[0] in "'\"":
            return _ESCAPE.sub(lambda match: _ESCAPED.get(match[1], match[1]), token[1:-1])
        if token[0] in "0123456789":
            return js.to_number(token)
        if token == "[" and self._skip("]"):
            return []
        if token == "{" and self._skip("}"):
            return {}
        raise NeedsCell

    def _chain(self, variable: str) -> Chain:
        steps: list[Step] = []
        while self.peek() in (".", "?.", "[", "("):
            steps.append(self._step())
        return Chain(variable, tuple(steps))

    def _step(self) -> Step:
        token = self._take()
        optional = token == "?."
        if token == "(":
            return Call(None if self._skip(")") else self._until(")"))
        if token == "[" or (optional and self._skip("[")):
            key = self._until("]")
            if isinstance(key, Literal):
                return Key(js.to_string(key.value), optional)
            if not optional:
                return Computed(key)
        elif _is_name(self.peek()):
            return Key(self._take(), optional)
        raise NeedsCell
