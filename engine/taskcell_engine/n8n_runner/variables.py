"""Reads environment variables by n8n's rules, so that a value means the same to both."""

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

from taskcell import InvalidInput

Meaning = TypeVar("Meaning")

# Docker's `--env-file` and Compose's lists leave quotes in a value.
_QUOTED = re.compile(r"""(['"])(.*)\1""")


class Variables:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment

    def text(self, name: str, default: str = "") -> str:
        """`NAME_FILE` may say where the value is kept."""
        value = (self._environment.get(name) or self._in_file(f"{name}_FILE")).strip()
        return (quoted[2] if (quoted := _QUOTED.fullmatch(value)) else value) or default

    def names(self, name: str) -> set[str]:
        return set(self.text(name).replace(",", " ").split())

    def number(self, name: str, default: int, *, least: int = 1, most: float = math.inf) -> int:
        if not (text := self.text(name)):
            return default
        if not (text.isdecimal() and least <= int(text) <= most):
            span = f"of at least {least}" if most == math.inf else f"from {least} to {most:,}"
            raise InvalidInput(f"{name} must be a whole number {span}, not {text!r}")
        return int(text)

    def choice(self, name: str, meanings: Mapping[str, Meaning], default: str) -> Meaning:
        text = self.text(name, default)
        if text.lower() not in meanings:
            raise InvalidInput(f"{name} must be one of {', '.join(meanings)}, not {text!r}")
        return meanings[text.lower()]

    def _in_file(self, name: str) -> str:
        if not (path := self._environment.get(name)):
            return ""
        try:
            return Path(path).read_text(encoding="utf-8-sig", errors="replace")
        except OSError as error:
            raise InvalidInput(f"{name}: cannot read {path}: {error.strerror}") from None
