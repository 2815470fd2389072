"""Writes users' text so that it cannot drive the terminal."""

import re
import sys

import click
import msgspec

# C0 but for tab and newline, DEL, C1, the bidirectional overrides, and lone surrogates.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# JSON escapes C0 by itself.
_C1_IN_UTF8 = re.compile(rb"\xc2([\x80-\x9f])")


def harmless(text: str) -> str:
    """The text with its control characters spelled out."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def print_json(data: bytes) -> None:
    """Write JSON to stdout, indented if a person is reading it."""
    if sys.stdout.isatty():
        data = msgspec.json.format(data)
    click.echo(_C1_IN_UTF8.sub(lambda match: rb"\u%04x" % match[1][0], data))
