"""Files that travel with items. An item holds only a reference to the content."""

import binascii
import os
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Mapping
from functools import cache, lru_cache
from itertools import islice
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from taskcell_engine.errors import NodeError
from taskcell_engine.items import Binary, Item

if TYPE_CHECKING:
    from mimetypes import MimeTypes

# Common types that Python's table lacks, or for which n8n uses another name or extension.
_MIME_TYPES = {
    "7z": "application/x-7z-compressed",
    "atom": "application/atom+xml",
    "docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    "epub": "application/epub+zip",
    "flac": "audio/x-flac",
    "geojson": "application/geo+json",
    "gz": "application/gzip",
    "ics": "text/calendar",
    "jpg": "image/jpeg",
    "js": "text/javascript",
    "m4a": "audio/mp4",
    "m4v": "video/x-m4v",
    "md": "text/markdown",
    "mkv": "video/x-matroska",
    "mpga": "audio/mpeg",
    "odp": "application/vnd.oasis.opendocument.presentation",
    "ods": "application/vnd.oasis.opendocument.spreadsheet",
    "odt": "application/vnd.oasis.opendocument.text",
    "oga": "audio/ogg",
    "ogg": "audio/ogg",
    "ogv": "video/ogg",
    "opus": "audio/ogg",
    "pptx": "application/vnd.openxmlformats-officedocument.presentationml.presentation",
    "qt": "video/quicktime",
    "rar": "application/vnd.rar",
    "rss": "application/rss+xml",
    "rtf": "application/rtf",
    "sql": "application/sql",
    "srt": "application/x-subrip",
    "tif": "image/tiff",
    "toml": "application/toml",
    "ttf": "font/ttf",
    "wav": "audio/wav",
    "weba": "audio/webm",
    "webp": "image/webp",
    "woff": "font/woff",
    "woff2": "font/woff2",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "xml": "application/xml",
    "yaml": "text/yaml",
    "yml": "text/yaml",
}

# Other names for a type, which no extension stands for.
_ALIASES = {"application/x-zip-compressed": "zip", "audio/mp3": "mp3", "audio/x-m4a": "m4a"}

# By the start of the MIME type; the first match wins.
_FILE_TYPES = {
    "application/json": "json",
    "application/javascript": "text",
    "application/pdf": "pdf",
    "text/html": "html",
    "text/": "text",
    "image/": "image",
    "audio/": "audio",
    "video/": "video",
}


class BinaryStore:
    """The content of the files of an execution and its sub-workflows."""

    def __init__(self, contents: Mapping[str, bytes] | None = None) -> None:
        self._contents = dict(contents or {})

    def newer_than(self, count: int) -> dict[str, bytes]:
        """By reference, all but the first `count` files that were put here."""
        newest = islice(reversed(self._contents.items()), len(self._contents) - count)
        return dict([*newest][::-1])

    def only_for(self, items: Iterable[Item]) -> "BinaryStore":
        keys = {file.id for item in items for file in (item.binary or {}).values() if file.id}
        return BinaryStore({key: self._contents[key] for key in keys & self._contents.keys()})

    def update(self, contents: Mapping[str, bytes]) -> None:
        self._contents.update(contents)

    def put(self, content: bytes, described: Binary) -> Binary:
        """Keep `content`, and return the description with its reference and size."""
        key = os.urandom(16).hex()
        self._contents[key] = content
        size = len(content)
        return replace(described, id=key, data=None, size=size, file_size=_size_text(size))

    def get(self, file: Binary) -> bytes:
        if file.id in self._contents:
            return self._contents[file.id]
        if file.id is not None or file.data is None:
            raise NodeError(f"The content of the file '{file.file_name or file.id}' is not here")
        try:
            # Surplus padding is ignored, so this also accepts base64 that was written without any.
            return binascii.a2b_base64(file.data.replace("-", "+").replace("_", "/") + "==")
        except ValueError as error:
            raise NodeError(f"The data of a file is not base64: {error}") from error

    def inline(self, file: Binary) -> Binary:
        """A description that carries its content, for use outside this execution."""
        if file.id not in self._contents:
            return file
        data = binascii.b2a_base64(self.get(file), newline=False).decode()
        return replace(file, id=None, data=data)


def file_of(item: Item, name: str) -> Binary:
    if item.binary and name in item.binary:
        return item.binary[name]
    has = ", ".join(map(repr, item.binary or ())) or "none"
    raise NodeError(f"The item has no file named '{name}' (it has {has})")


def describe(content: bytes, file_name: str | None = None, mime_type: str | None = None) -> Binary:
    """Describe a file. Without a MIME type, its name decides, and failing that its first bytes."""
    name = file_name or ""
    if mime_type := mime_type or _type_by_name(name):
        return _described(name, mime_type, _extension_of(mime_type))
    return _described(name, *_sniff(content))


@lru_cache(maxsize=256)
def _type_by_name(file_name: str) -> str | None:
    return _mime_table().types_map[True].get(PurePosixPath(file_name).suffix.lower())


@lru_cache(maxsize=256)
def _described(file_name: str, mime_type: str, usual_extension: str) -> Binary:
    path = PurePosixPath(file_name)
    return Binary(
        mime_type=mime_type,
        file_type=next((v for k, v in _FILE_TYPES.items() if mime_type.startswith(k)), None),
        file_extension=path.suffix[1:] or usual_extension or None,
        directory=str(path.parent) if "/" in file_name else None,
        file_name=path.name or None,
    )


def _sniff(content: bytes) -> tuple[str, str]:
    """The MIME type and the extension."""
    import filetype

    if content.startswith((b"<?xml ", BOM_UTF8 + b"<?xml ")):
        return "application/xml", "xml"
    guess: Callable[[bytes], Any] = filetype.guess
    kind = guess(content)
    return (kind.mime, kind.extension) if kind else ("text/plain", "")


@lru_cache(maxsize=256)
def _extension_of(mime_type: str) -> str:
    bare = mime_type.partition(";")[0].strip().lower()
    preferred = next((ext for ext, known in _MIME_TYPES.items() if known == bare), None)
    preferred = preferred or _ALIASES.get(bare)
    return preferred or (_mime_table().guess_extension(bare) or "").lstrip(".")


@cache
def _mime_table() -> "MimeTypes":
    from mimetypes import MimeTypes

    # A table of our own, so that results do not depend on the host's /etc/mime.types.
    table = MimeTypes()
    for extension, mime_type in _MIME_TYPES.items():
        table.add_type(mime_type, f".{extension}")
    return table


@lru_cache(maxsize=1024)
def _size_text(size: int) -> str:
    power = min((len(str(size)) - 1) // 3, 3)
    return f"{float(f'{size / 1000**power:.3g}'):g} {('B', 'kB', 'MB', 'GB')[power]}"
