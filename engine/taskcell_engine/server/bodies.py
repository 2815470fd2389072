"""Turns a request's body into an item's `body` and files."""

import asyncio
import base64
from collections.abc import Iterator
from dataclasses import dataclass, field
from email.message import Message
from pathlib import PureWindowsPath
from uuid import uuid4

import multipart
import webencodings
from aiohttp import web
from msgspec import json

from taskcell import InvalidInput, user_json
from taskcell_engine.binary import BinaryStore, describe
from taskcell_engine.errors import NodeError
from taskcell_engine.expressions import js
from taskcell_engine.grouping import grouped
from taskcell_engine.items import Binary, Item
from taskcell_engine.scripts import output_of
from taskcell_engine.server import fields
from taskcell_engine.server.refusal import Refusal
from taskcell_engine.surroundings import Surroundings

# Parsing more than this takes long enough to hold other requests up.
_LARGE_BYTES = 64 * 1024
_XML_OPTIONS = {"normalize": True, "normalizeTags": True, "explicitArray": False}

File = tuple[bytes, Binary]


@dataclass
class Body:
    """`value` is `UNDEFINED` if the item is to have no `body`."""

    value: js.Value = js.UNDEFINED
    files: dict[str, File] = field(default_factory=dict)
    raw: Binary | None = None

    def store_files(self, store: BinaryStore) -> dict[str, Binary]:
        stored = {name: store.put(*file) for name, file in self.files.items()}
        return {"data": self.raw} if self.raw else stored


async def parse(request: web.BaseRequest, content: bytes, view: Surroundings) -> Body:
    """What the body is to the node that `view` looks from."""
    options = view.node.parameters["options"]
    name, is_first_version = options["binaryPropertyName"], view.node.version == 1
    if options["binaryData"] and is_first_version:
        return Body({}, _as_file(request, content, name or "data"))
    if request.content_type == "multipart/form-data":
        boundary = _header(request, "content-type").get_boundary("")
        return await asyncio.to_thread(_form_data, boundary, content, name)
    value = await _value(request, content, view) if content else js.UNDEFINED
    if options["rawBody"]:
        kind = request.content_type if "content-type" in request.headers else "application/json"
        # Spelled out, as in n8n: scripts that check a signature read `$binary.data.data`.
        spelled_out = base64.b64encode(content).decode()
        return Body(value, raw=Binary(mime_type=fields.as_text(kind), data=spelled_out))
    if value is js.UNDEFINED:
        return Body(value if is_first_version else {}, _as_file(request, content, name or "data"))
    return Body({} if value is None and not is_first_version else value)


async def _value(request: web.BaseRequest, content: bytes, view: Surroundings) -> js.Value:
    kind, encoding = request.content_type, _encoding(request.charset)
    if kind == "application/json":
        data = _text(content, encoding).encode()
        return _json(data) if len(data) < _LARGE_BYTES else await asyncio.to_thread(_json, data)
    if kind == "application/x-www-form-urlencoded":
        pairs = fields.pairs_in, _text(content, encoding), encoding.codec_info.name
        return fields.flat(await asyncio.to_thread(*pairs))
    if kind.endswith(("/xml", "+xml")):
        return await _xml(_text(content, encoding), view)
    return _text(content, encoding) if kind == "text/plain" else js.UNDEFINED


def _encoding(charset: str | None) -> webencodings.Encoding:
    return webencodings.lookup(fields.as_text(charset or "")) or webencodings.UTF8


def _text(content: bytes, encoding: webencodings.Encoding) -> str:
    return webencodings.decode(content, encoding)[0]


def _json(data: bytes) -> js.Value:
    try:
        return user_json.parse(data)
    except InvalidInput as error:
        raise _unreadable(error) from None


async def _xml(text: str, view: Surroundings) -> js.Value:
    """In a cell, by the library that the XML node uses."""
    result = await view.run_script(
        "return $convertEach('xml.read', {})",
        [Item({"text": text, "options": _XML_OPTIONS})],
        functions=(),
    )
    try:
        (outcome,) = json.decode(output_of(result))
    except NodeError as error:
        raise _unreadable(error) from None
    if "error" in outcome:
        raise _unreadable(outcome["error"])
    return outcome["value"]


def _as_file(request: web.BaseRequest, content: bytes, name: str) -> dict[str, File]:
    if not content:
        return {}
    file_name = _header(request, "content-disposition").get_filename()
    return {name: _file(content, file_name, fields.as_text(request.content_type))}


def _header(request: web.BaseRequest, name: str) -> Message:
    """The standard library reads a header's parameters only as part of a message."""
    message = Message()
    message[name] = fields.as_text(request.headers.get(name, ""))
    return message


def _file(content: bytes, file_name: str | None, mime_type: str | None) -> File:
    # A Windows path takes either slash for a separator, so no folder of the sender's is kept.
    name = PureWindowsPath(file_name or "").name or str(uuid4())
    return content, describe(content, name, mime_type)


def _form_data(boundary: str, content: bytes, prefix: str) -> Body:
    texts, uploads = [], []
    for part, data in _parts(boundary, content):
        if part.filename is None and not part.content_type:
            texts.append((part.name or "", _text(data, webencodings.UTF8)))
        elif data or part.filename:  # A file input that was left blank sends neither.
            uploads.append((part.name or "", _file(data, part.filename, part.content_type)))
    files: dict[str, File] = {}
    for field_name, group in grouped(uploads).items():
        stem = field_name.removesuffix("[]")
        for index, file in enumerate(group):
            name = f"{stem}{index}" if group[1:] else stem
            if prefix or not stem.strip():
                name = f"{prefix or 'data'}{len(files)}"
            if name in files:
                raise _unreadable(f"two of its files would be named '{name[:80]}'")
            files[name] = file
    return Body(fields.flat(texts), files)


def _parts(boundary: str, content: bytes) -> Iterator[tuple[multipart.MultipartSegment, bytes]]:
    chunks: list[bytes | bytearray] = []
    try:
        with multipart.PushMultipartParser(boundary, max_segment_count=fields.MAX_FIELDS) as parser:
            for event in parser.parse(content):
                if isinstance(event, multipart.MultipartSegment):
                    part, chunks = event, []
                elif event is None:
                    yield part, b"".join(chunks)
                else:
                    chunks.append(event)
    except multipart.MultipartError as error:
        status = 413 if isinstance(error, multipart.ParserLimitReached) else 400
        raise Refusal(status, f"The form cannot be read: {error}") from None


def _unreadable(reason: object) -> Refusal:
    return Refusal(422, f"The body cannot be read: {reason}")
