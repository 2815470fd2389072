"""Text as bytes and back, by n8n's names for encodings. No character is replaced or guessed."""

import codecs

import webencodings

from taskcell_engine.expressions import js
from taskcell_engine.node import Choice, NodeError

_CODE_PAGES = "437 720 737 775 850 852 855 856 857 858 860 861 862 863 864 865 866 869 936 949 950"
_MAC_SCRIPTS = "centeuro croatian cyrillic greek iceland roman turkish"
_SAME_NAME = "ascii big5hkscs cp1125 eucjp gb18030 gbk latin1 macintosh pt154 rk1048 tis620 utf7"

# Python's name for each.
_CODECS = {
    **dict.fromkeys(["utf8", "utf-8"], "utf-8"),
    **dict.fromkeys(["ucs2", "ucs-2", "utf16", "utf16le"], "utf-16-le"),
    **dict.fromkeys(["utf32", "utf32le"], "utf-32-le"),
    "utf16be": "utf-16-be",
    "utf32be": "utf-32-be",
    "binary": "latin-1",
    "hproman8": "hp-roman8",
    "macromania": "mac-romanian",
    "shiftjis": "cp932",
    **{name: name for name in _SAME_NAME.split()},
    **{f"cp{page}": f"cp{page}" for page in _CODE_PAGES.split()},
    **{f"iso8859{part}": f"iso8859-{part}" for part in range(1, 17) if part != 12},
    **{f"koi8{script}": f"koi8-{script}" for script in "rtu"},
    **{f"mac{script}": f"mac-{script}" for script in _MAC_SCRIPTS.split()},
    **{f"windows{page}": f"cp{page}" for page in (874, *range(1250, 1259))},
}
_ALWAYS_MARKED = ("utf16", "utf32")
_MARK = "\ufeff"

ENCODING = Choice(None, *_CODECS)


def encode(text: str, name: js.Value, *, mark: bool) -> bytes:
    """`mark` adds a byte order mark."""
    try:
        return (_MARK + text if mark or name in _ALWAYS_MARKED else text).encode(_codec(name))
    except UnicodeEncodeError as error:
        character = error.object[error.start]
        raise NodeError(f"The encoding {name} has no character {character!r}") from error


def decode(content: bytes, name: js.Value, *, keep_mark: bool = False) -> str:
    """A byte order mark for UTF-8 or UTF-16 overrules `name`, which is UTF-8 by default."""
    codec = _codec(name)
    try:
        if keep_mark or codec.startswith("utf-32"):
            return content.decode(codec).removeprefix("" if keep_mark else _MARK)
        assumed = webencodings.Encoding(codec, codecs.lookup(codec))
        return str(webencodings.decode(content, assumed, "strict")[0])
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise NodeError(
            f"Line {line} of the file is not {error.encoding} text. Set the option 'encoding' "
            "to the one it was saved in, such as windows1252"
        ) from error


def _codec(name: js.Value) -> str:
    try:
        return _CODECS[js.to_string(name or "utf8")]
    except KeyError:
        raise NodeError(f"The encoding {name!r} is not implemented") from None
