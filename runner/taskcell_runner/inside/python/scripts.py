"""Gets a task's script: from what an earlier cell compiled, or else from its source."""

import linecache
import marshal
from collections.abc import Set
from types import CodeType

from ..wire import MAX_COMPILED_BYTES
from . import policy
from .compiler import Script, compile_script
from .errors import SCRIPT_FILE
from .syntax import Syntax


def script_of(source: str, compiled: bytes, offered: Set[str], *, language_layer: bool) -> Script:
    # Tracebacks and warnings quote the script's lines from here.
    linecache.cache[SCRIPT_FILE] = (len(source), None, source.split("\n"), SCRIPT_FILE)
    if compiled:
        script = Script(*marshal.loads(compiled))
        if script.read & offered == script.provided:
            return script
    syntax = Syntax(source)
    if language_layer:
        policy.check(syntax)
    return compile_script(syntax, offered)


def pack(script: Script) -> bytes:
    """Nothing, if it is too large or too deep to keep, or would not run the same."""
    if _has_set_of_fixed_order(script.code):
        return b""
    try:
        compiled = marshal.dumps(tuple(script))
    except ValueError:
        return b""
    return compiled if len(compiled) <= MAX_COMPILED_BYTES else b""


def _has_set_of_fixed_order(code: CodeType) -> bool:
    """`marshal` reorders a literal set. One of text has no fixed order: its hashes are salted."""
    constants = [*code.co_consts]
    for constant in constants:
        if type(constant) is CodeType:
            constants += constant.co_consts
        elif type(constant) is frozenset and {*map(type, constant)} != {str}:
            return True
    return False
