"""Files that travel with items. An item holds only a reference to the content."""

import binascii
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from itertools import islice
from pathlib import PurePosixPath
from typing import TYPE_CHECKING
from uuid import uuid4

from msgspec.structs import replace

from taskcell_engine.errors import NodeError
from taskcell_engine.items import Binary, Item

if TYPE_CHECKING:
    from mimetypes import MimeTypes

# Common types that Python's table lacks, or for which n8n uses another name or extension.
_MIME_TYPES = {
    "docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    "gz": "application/gzip",
    "ics": "text/calendar",
    "jpg": "image/jpeg",
    "js": "text/javascript",
    "m4a": "audio/mp4",
    "md": "text/markdown",
    "ods": "application/vnd.oasis.opendocument.spreadsheet",
    "oga": "audio/ogg",
    "ogg": "audio/ogg",
    "pptx": "application/vnd.openxmlformats-officedocument.presentationml.presentation",
    "rtf": "application/rtf",
    "wav": "audio/wav",
    "webp": "image/webp",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "xml": "application/xml",
    "yaml": "text/yaml",
    "yml": "text/yaml",
}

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
        key = uuid4().hex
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
    path = PurePosixPath(file_name or "")
    mime_type = mime_type or _mime_table().types_map[True].get(path.suffix.lower())
    if not mime_type:
        mime_type = _sniff(content)
    extension = path.suffix[1:] or (mime_type and _extension_of(mime_type))
    mime_type = mime_type or "text/plain"
    return Binary(
        mime_type=mime_type,
        file_type=next((v for k, v in _FILE_TYPES.items() if mime_type.startswith(k)), None),
        file_extension=extension or None,
        directory=str(path.parent) if "/" in (file_name or "") else None,
        file_name=path.name or None,
    )


def _sniff(content: bytes) -> str | None:
    import filetype

    guess: Callable[[bytes], str | None] = filetype.guess_mime
    return guess(content)


def _extension_of(mime_type: str) -> str:
    bare = mime_type.partition(";")[0].strip().lower()
    preferred = next((ext for ext, known in _MIME_TYPES.items() if known == bare), None)
    return preferred or (_mime_table().guess_extension(bare) or "").lstrip(".")


@cache
def _mime_table() -> "MimeTypes":
    from mimetypes import MimeTypes

    # A table of our own, so that results do not depend on the host's /etc/mime.types.
    table = MimeTypes()
    for extension, mime_type in _MIME_TYPES.items():
        table.add_type(mime_type, f".{extension}")
    return table


def _size_text(size: int) -> str:
    power = min((len(str(size)) - 1) // 3, 3)
    return f"{float(f'{size / 1000**power:.3g}'):g} {('B', 'kB', 'MB', 'GB')[power]}"
