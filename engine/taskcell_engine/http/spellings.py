"""What a text that we sent may look like when a server quotes it."""

import json
import re
from html.entities import codepoint2name

# We send UTF-8. Headers are often read as Latin-1, and pages that claim it as Windows-1252.
_READINGS = ("utf-8", "latin-1", "cp1252")
_OTHER_ESCAPES = {"/": r"\/", " ": "+", "'": "&apos;"}


def spellings(text: str) -> list[str]:
    """Patterns, longest first. Each character stands alone, as encoders escape different ones."""
    patterns = {
        "".join(_spelled(character, backslash) for character in reading)
        for reading in {text.encode().decode(encoding, "replace") for encoding in _READINGS}
        # All are doubled or none: a choice at each would take exponential time on a run of them.
        for backslash in ("\\", "\\\\")
    }
    return sorted(patterns, key=len, reverse=True)


def _spelled(character: str, backslash: str) -> str:
    if character.isascii() and character.isalnum():
        return character
    code = ord(character)
    in_url = "%" + character.encode().hex("%")
    in_json = r"\\u" + character.encode("utf-16-be").hex(" ", 2).replace(" ", r"\\u")
    by_number = f"(?i:{in_url}|{in_json}|&#0*{code};|&#x0*{code:x};)"
    literals = map(re.escape, [backslash] if character == "\\" else _literals(character))
    return f"(?:{by_number}|{'|'.join(literals)})"


def _literals(character: str) -> list[str]:
    literals = {character, _OTHER_ESCAPES.get(character, character)}
    if character in '"\b\f\n\r\t':
        literals.add(json.dumps(character)[1:-1])
    if name := codepoint2name.get(ord(character)):
        literals.add(f"&{name};")
    return sorted(literals, key=len, reverse=True)
