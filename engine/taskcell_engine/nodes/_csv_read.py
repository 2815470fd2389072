"""Reads CSV as people and spreadsheets save it. Every value is text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TypeAlias

from taskcell_engine.node import JsonObject, NodeError
from taskcell_engine.nodes._csv_write import FORMULA
from taskcell_engine.nodes._paths import in_key_order

# A record's first line, and its fields.
Record: TypeAlias = tuple[int, list[str]]

# The default, 128 KiB, refuses honest files, and a field cannot outgrow its file.
csv.field_size_limit(2**31 - 1)

_DECLARED_DELIMITER = re.compile(r'"?sep=([^\r\n])"?(?=[\r\n])', re.IGNORECASE)
_FIRST_LINE = re.compile(r'(?:"[^"]*+"|[^\r\n])++')
_QUOTED = re.compile(r'"[^"]*+"')
# Stands in for a delimiter of several characters. No decoded text holds a lone surrogate.
_STAND_IN = "\ud800"
_TITLE_HINT = "If the table starts further down, set the option 'fromLine' to its first line"


@dataclass(frozen=True)
class Options:
    # Worked out from the header if empty.
    delimiter: str
    header: bool
    keep_empty: bool
    from_line: int
    max_rows: int | None
    relax_quotes: bool
    # How many broken records may be left out; None for any number.
    max_skipped: int | None


def read(text: str, options: Options, warn: Callable[[str], None]) -> list[JsonObject]:
    reader = _Reader(options)
    rows = list(islice(reader.rows(text), options.max_rows))
    for note in reader.notes():
        warn(note)
    return rows


class _Reader:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._skipped: list[str] = []
        self._empty_lines: list[int] = []
        self._renamed: list[str] = []

    def notes(self) -> Iterator[str]:
        if self._skipped:
            yield f"Left out {len(self._skipped)} broken record(s). {self._skipped[0]}"
        if self._empty_lines:
            count, first = len(self._empty_lines), self._empty_lines[0]
            yield f"Left out {count} row(s) with no values, the first on line {first}"
        if self._renamed:
            yield f"Renamed {len(self._renamed)} column(s), the first {self._renamed[0]}"

    def rows(self, text: str) -> Iterator[JsonObject]:
        records = self._records(text)
        if not self._options.header:
            return self._numbered(records)
        first = next(records, None)
        return self._named(first, records) if first else iter(())

    def _named(self, header: Record, records: Iterator[Record]) -> Iterator[JsonObject]:
        line, written = header
        names = self._column_names(written)
        unnamed = [place for place, name in enumerate(written) if not name.strip()]
        # One column may go without a name, as a data frame's index does.
        if len(unnamed) < 2 and (unnamed != [1] or len(names) > 2):
            unnamed = []
        reorder = any(map(str.isdigit, names))
        for _, fields in records:
            if unnamed and sum(bool(fields[place]) for place in unnamed) >= min(len(unnamed), 2):
                named = f"{len(names) - len(unnamed)} of the {len(names)} columns"
                raise NodeError(f"Line {line} of the file names only {named}. {_TITLE_HINT}")
            row = self._row(names, fields)
            yield in_key_order(row) if reorder else row

    def _numbered(self, records: Iterator[Record]) -> Iterator[JsonObject]:
        names: list[str] = []
        for _, fields in records:
            names = names or [str(place) for place in range(len(fields))]
            yield {"row": fields if self._options.keep_empty else self._row(names, fields)}

    def _row(self, names: list[str], fields: list[str]) -> JsonObject:
        pairs = zip(names, fields, strict=True)
        if self._options.keep_empty or all(fields):
            return dict(pairs)
        return {name: value for name, value in pairs if value}

    def _column_names(self, written: list[str]) -> list[str]:
        """Without the spaces around them, and numbered where they repeat."""
        taken = {name.strip() for name in written}
        uses: Counter[str] = Counter()
        names = []
        for original in written:
            name = base = original.strip()
            if base in uses:
                while name in taken:
                    uses[base] += 1
                    name = f"{base}_{uses[base]}"
                taken.add(name)
            uses[base] += 0
            if base and name != original:
                self._renamed.append(f"{original!r} to {name!r}")
            names.append(name)
        return names

    def _records(self, text: str) -> Iterator[Record]:
        """The records that hold something and are as wide as the first."""
        width = first_line = 0
        escaped = "'" in text
        for line, fields in self._split(text):
            if not any(map(str.strip, fields)):
                if not (self._options.keep_empty and len(fields) == width):
                    self._empty_lines += [line] if len(fields) == width else []
                    continue
            elif not width:
                width, first_line = len(fields), line
            if len(fields) == width:
                yield line, list(map(_unescape, fields)) if escaped else fields
            else:
                problem = f"has {len(fields)} field(s), but line {first_line} has {width}"
                self._skip(line, f"{problem}. {_TITLE_HINT}")

    def _split(self, text: str) -> Iterator[Record]:
        delimiter, skipped_lines = self._options.delimiter, self._options.from_line - 1
        if declared := _DECLARED_DELIMITER.match(text):
            delimiter, skipped_lines = delimiter or declared[1], max(skipped_lines, 1)
        text = text[sum(map(len, islice(io.StringIO(text, newline=""), skipped_lines))) :]
        header = _bare_first_line(text) if self._options.header else ""
        delimiter = delimiter or next((mark for mark in ",;\t" if mark in header), ",")
        spaced = 0 < header.count(f"{delimiter} ") == header.count(delimiter)
        mark = delimiter if len(delimiter) == 1 else _STAND_IN
        text = text.replace(delimiter, mark)
        if self._options.relax_quotes:
            text = _keep_inner_quotes(text, mark)
        lines = io.StringIO(text, newline="")
        parser = csv.reader(lines, delimiter=mark, skipinitialspace=spaced, strict=True)
        while True:
            line = skipped_lines + parser.line_num + 1
            try:
                fields = next(parser)
            except StopIteration:
                return
            except csv.Error as error:
                self._skip(line, _quote_problem(error))
                continue
            if mark != delimiter:
                fields = [field.replace(mark, delimiter) for field in fields]
            yield line, fields

    def _skip(self, line: int, problem: str) -> None:
        message = f"Line {line} of the file {problem}"
        self._skipped.append(message)
        limit = self._options.max_skipped
        if limit is not None and len(self._skipped) > limit:
            raise NodeError(
                f"More than {limit} records are broken. {message}" if limit else message
            )


def _bare_first_line(text: str) -> str:
    """With what is in quotes taken out."""
    line = _FIRST_LINE.search(text)
    return _QUOTED.sub('""', line[0]) if line else ""


def _quote_problem(error: csv.Error) -> str:
    if "end of data" in str(error):
        return "opens a quote that is never closed"
    return "has text after a closing quote. To keep such quotes, set the option 'relaxQuotes'"


def _keep_inner_quotes(text: str, delimiter: str) -> str:
    """Rewrite a field such as `"Big" Joe` in proper quoting, with its quotes as part of it."""
    ends = re.escape(delimiter) + r"\r\n"
    quoted_field = re.compile(rf'(?<![^{ends}])"((?:[^"]++|"")*+)"([^{ends}]*+)')

    def requote(field: re.Match[str]) -> str:
        inside, after = field[1], field[2].replace('"', '""')
        return f'"""{inside}""{after}"' if after else field[0]

    return quoted_field.sub(requote, text)


def _unescape(field: str) -> str:
    return field[1:] if field.startswith("'") and FORMULA.match(field) else field
