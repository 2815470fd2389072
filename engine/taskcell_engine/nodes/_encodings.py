"""Text as bytes and back, by n8n's names for encodings. No character is replaced or guessed."""

import codecs

import webencodings

from taskcell_engine.charsets import CODECS, MARK, codec_named
from taskcell_engine.expressions import js
from taskcell_engine.node import Choice, NodeError

_ALWAYS_MARKED = ("utf16", "utf32")

ENCODING = Choice(None, *CODECS)


def encode(text: str, name: js.Value, *, mark: bool) -> bytes:
    """`mark` adds a byte order mark."""
    try:
        return (MARK + text if mark or name in _ALWAYS_MARKED else text).encode(codec_named(name))
    except UnicodeEncodeError as error:
        character = error.object[error.start]
        raise NodeError(f"The encoding {name} has no character {character!r}") from error


def decode(content: bytes, name: js.Value, *, keep_mark: bool = False) -> str:
    """A byte order mark for UTF-8 or UTF-16 overrules `name`, which is UTF-8 by default."""
    codec = codec_named(name)
    try:
        if keep_mark or codec.startswith("utf-32"):
            return content.decode(codec).removeprefix("" if keep_mark else MARK)
        assumed = webencodings.Encoding(codec, codecs.lookup(codec))
        return str(webencodings.decode(content, assumed, "strict")[0])
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise NodeError(
            f"Line {line} of the file is not {error.encoding} text. Set the option 'encoding' "
            "to the one it was saved in, such as windows1252"
        ) from error
