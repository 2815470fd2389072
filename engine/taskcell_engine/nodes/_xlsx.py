"""Excel workbooks. A cell unpacks and packs them; what it should not even try is refused here."""

import base64
import io
from collections.abc import Iterable

from taskcell_engine.node import Item, JsonObject, NodeError, NodeRun
from taskcell_engine.nodes._formats import Converter
from taskcell_engine.nodes._tables import tabulate

MAX_UNPACKED_MIB = 128
MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384

_XML_PARTS = (".xml", ".rels")

_READ = Converter("xlsx.read", "The workbook cannot be read")
_WRITE = Converter("xlsx.write", "The workbook cannot be written")


async def write(run: NodeRun, objects: Iterable[JsonObject], options: JsonObject) -> bytes:
    columns, rows = tabulate(objects)
    if len(rows) >= MAX_ROWS or len(columns) > MAX_COLUMNS:
        raise NodeError(f"A sheet holds at most {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns")
    workbook = await _WRITE.once(run, {"columns": columns, "rows": rows}, options)
    return base64.b64decode(workbook)


async def read(run: NodeRun) -> list[Item]:
    def workbook_of(item: Item, index: int) -> JsonObject:
        content = run.get_binary(run.file(item, str(run.param("binaryPropertyName", index))))
        return {"content": _repack(content)}

    return await _READ.each(
        run,
        lambda item, index, rows: [Item(row, paired=index) for row in rows],
        parameters=["options"],
        arguments=workbook_of,
    )


def _repack(content: bytes) -> bytes:
    """The archive's XML alone, compressed, and with sizes that are true, to spare the cell."""
    import zipfile
    import zlib

    packed = io.BytesIO()
    try:
        with (
            zipfile.ZipFile(io.BytesIO(content)) as source,
            zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as target,
        ):
            parts = {part.filename: part for part in source.infolist()}
            needed = [part for name, part in parts.items() if name.lower().endswith(_XML_PARTS)]
            if sum(part.file_size for part in needed) > MAX_UNPACKED_MIB * 2**20:
                limit = f"{MAX_UNPACKED_MIB} MiB"
                raise NodeError(f"The workbook unpacks to more than the limit of {limit}")
            for part in needed:
                # The other methods unpack without regard to the size that was asked for.
                if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise zipfile.BadZipFile
                with source.open(part) as stream:
                    target.writestr(part.filename, stream.read(part.file_size))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise NodeError(
            "The file is not an xlsx workbook. It may be cut short, be locked with a password, "
            "or be CSV or xls under another name"
        ) from error
    return packed.getvalue()
