"""n8n's names for text encodings. Python knows others, some of which take quadratic time."""

import re

from taskcell_engine.errors import NodeError
from taskcell_engine.expressions import js

MARK = "\ufeff"

_CODE_PAGES = "437 720 737 775 850 852 855 856 857 858 860 861 862 863 864 865 866 869 936 949 950"
_WINDOWS = (874, *range(1250, 1259))
_MAC_SCRIPTS = "centeuro croatian cyrillic greek iceland roman turkish"
_SAME_NAME = "ascii big5hkscs cp1125 eucjp gb18030 gbk latin1 macintosh pt154 rk1048 tis620 utf7"

# Python's name for each.
CODECS = {
    **dict.fromkeys(["utf8", "utf-8"], "utf-8"),
    **dict.fromkeys(["ucs2", "ucs-2", "utf16", "utf16le"], "utf-16-le"),
    **dict.fromkeys(["utf32", "utf32le"], "utf-32-le"),
    "utf16be": "utf-16-be",
    "utf32be": "utf-32-be",
    "binary": "latin-1",
    "hproman8": "hp-roman8",
    "macromania": "mac-romanian",
    "shiftjis": "cp932",
    "big5": "big5hkscs",
    "euckr": "cp949",
    "gb2312": "gbk",
    **{name: name for name in _SAME_NAME.split()},
    **{f"cp{page}": f"cp{page}" for page in _CODE_PAGES.split()},
    **{f"iso8859{part}": f"iso8859-{part}" for part in range(1, 17) if part != 12},
    **{f"koi8{script}": f"koi8-{script}" for script in "rtu"},
    **{f"mac{script}": f"mac-{script}" for script in _MAC_SCRIPTS.split()},
    **{f"{stem}{page}": f"cp{page}" for stem in ("windows", "win", "cp") for page in _WINDOWS},
}


def codec_named(name: js.Value) -> str:
    """UTF-8 by default. Case and punctuation do not count, so `ISO-8859-1` is `iso88591`."""
    try:
        return CODECS[re.sub("[^a-z0-9]", "", js.to_string(name or "utf8").lower())]
    except KeyError:
        raise NodeError(f"The encoding {name!r} is not implemented") from None
