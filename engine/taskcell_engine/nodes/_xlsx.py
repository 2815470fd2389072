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

_READ = Converter("xlsx.read", "The workbook cannot be read")
_WRITE = Converter("xlsx.write", "The workbook cannot be written")


async def write(run: NodeRun, objects: Iterable[JsonObject], options: JsonObject) -> bytes:
    columns, rows = tabulate(objects)
    if len(rows) >= MAX_ROWS or len(columns) > MAX_COLUMNS:
        raise NodeError(f"A sheet holds at most {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns")
    workbook = await _WRITE.once(run, {"columns": columns, "rows": rows, "options": options})
    return base64.b64decode(workbook)


async def read(run: NodeRun) -> list[Item]:
    def workbook_of(item: Item, index: int) -> JsonObject:
        content = run.get_binary(run.file(item, str(run.param("binaryPropertyName", index))))
        _check_archive(content)
        return {"content": content}

    return await _READ.each(
        run,
        lambda item, index, rows: [Item(row, paired=index) for row in rows],
        parameters=["options"],
        arguments=workbook_of,
    )


def _check_archive(content: bytes) -> None:
    """An archive that understates its size gets past this, and meets the cell's memory limit."""
    from zipfile import BadZipFile, ZipFile

    try:
        with ZipFile(io.BytesIO(content)) as archive:
            unpacked = sum(part.file_size for part in archive.infolist())
    except (BadZipFile, NotImplementedError, ValueError) as error:
        raise NodeError(
            "The file is not an xlsx workbook. It may be cut short, be locked with a password, "
            "or be CSV or xls under another name"
        ) from error
    if unpacked > MAX_UNPACKED_MIB * 2**20:
        raise NodeError(f"The workbook unpacks to more than the limit of {MAX_UNPACKED_MIB} MiB")
