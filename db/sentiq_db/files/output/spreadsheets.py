"""Writes CSV, TSV and XLSX so that a spreadsheet shows every text as text, and runs none as a formula."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from sentiq_db.errors import DataError
from sentiq_db.files.output.convert import conform
from sentiq_db.files.table import Block, text_schema

MAX_SHEET_ROWS = 1_048_576
MAX_SHEET_COLUMNS = 16_384
MAX_CELL_CHARS = 32_767

_STARTS_FORMULA = r"^\s*[=+\-@]"
# A formula needs a bracket, a space or one of `|!:'"` to call anything. These are numbers, and ids such as -P5E9.
_HARMLESS = r"^[-+](?:[\w.-]*|\d+(?:\.\d+)?[eE]\+\d+|[\w+/-]{11,}={0,2})$"


class Form(NamedTuple):
    """The layout of a sheet that a person will fill in."""

    widths: Mapping[str, int]  # of some columns, in characters; their text wraps
    answer_column: str
    choices: Sequence[str]  # offered in a list; other answers can be typed


@contextmanager
def write_separated(
    stream: IO[bytes], schema: pa.Schema, separator: str, exact: bool
) -> Iterator[Callable[[Block], None]]:
    escape: Callable[[Any], Any] = (lambda cells: cells) if exact else _escape_formulas
    texts = text_schema(schema.names)
    escaped = text_schema(escape(pa.array(schema.names, pa.string())).to_pylist())

    def write(block: Block) -> None:
        writer.write_table(pa.table(list(map(escape, conform(block, texts).columns)), schema=escaped))

    with pyarrow.csv.CSVWriter(stream, escaped, write_options=pyarrow.csv.WriteOptions(delimiter=separator)) as writer:
        yield write


def _escape_formulas(cells: Any) -> Any:
    """An apostrophe in front keeps a spreadsheet from running a cell."""
    starts = pc.match_substring_regex(cells, _STARTS_FORMULA)
    if not pc.any(starts).as_py():
        return cells
    risky = pc.and_not(starts, pc.match_substring_regex(cells, _HARMLESS))
    return pc.if_else(risky, pc.binary_join_element_wise("'", cells, ""), cells)


@contextmanager
def write_workbook(
    stream: IO[bytes], schema: pa.Schema, scratch: Path, form: Form | None
) -> Iterator[Callable[[Block], None]]:
    """Rows wait in files in `scratch`, so memory stays flat. A full sheet goes on in a new one."""
    import xlsxwriter  # slow to import, and most runs write no workbook

    if len(schema) > MAX_SHEET_COLUMNS:
        raise DataError(f"A workbook holds at most {MAX_SHEET_COLUMNS:,} columns. End --out in .csv or .parquet.")
    book = xlsxwriter.Workbook(stream, {"constant_memory": True, "tmpdir": str(scratch), "use_zip64": True})
    sheets = _Sheets(book, schema.names)
    if form:
        _lay_out(book, schema.names, form)
    kept = pa.schema((column.name, column.type if _is_native(column.type) else pa.string()) for column in schema)

    def write(block: Block) -> None:
        for row in zip(*(column.to_pylist() for column in conform(block, kept).columns), strict=True):
            sheets.append(row)

    try:
        yield write
        book.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None  # the OSError, such as a full disk
    finally:
        for sheet in book.worksheets():
            with suppress(OSError):
                sheet.row_data_fh.close()


def _lay_out(book: Any, columns: list[str], form: Form) -> None:
    sheet, style = book.worksheets()[0], {"text_wrap": True, "valign": "top"}
    for at, name in enumerate(columns):
        shade = {"bg_color": "#fff8dc"} if name == form.answer_column else {}
        sheet.set_column(at, at, form.widths.get(name), book.add_format(style | shade if name in form.widths else None))
    listed, at = ",".join(form.choices), columns.index(form.answer_column)
    if len(listed) <= 255 and listed.count(",") < len(form.choices) and '"' not in listed:  # Excel's limits on a list
        choices = {"validate": "list", "source": list(form.choices), "show_error": False}
        sheet.data_validation(1, at, MAX_SHEET_ROWS - 1, at, choices)


def _is_native(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind))


class _Sheets:
    def __init__(self, book: Any, header: list[str]) -> None:
        self._book, self._header, self._written = book, header, 0
        self._add_sheet()

    def _add_sheet(self) -> None:
        self._sheet, self._row = self._book.add_worksheet(), 0
        self._sheet.freeze_panes(1, 0)
        self._write_row(self._header)

    def append(self, cells: tuple[Any, ...]) -> None:
        if self._row == MAX_SHEET_ROWS:
            self._add_sheet()
        self._written += 1
        self._write_row(cells)

    def _write_row(self, cells: list[str] | tuple[Any, ...]) -> None:
        for column, cell in enumerate(cells):
            if cell is None or cell == "" or cell != cell:
                continue
            if isinstance(cell, bool):
                self._sheet.write_boolean(self._row, column, cell)
            elif isinstance(cell, str) or math.isinf(cell) or abs(cell) >= 1e15:  # Excel keeps 15 digits
                self._write_text(column, str(cell))
            else:
                self._sheet.write_number(self._row, column, cell)
        self._row += 1

    def _write_text(self, column: int, text: str) -> None:
        if len(text) > MAX_CELL_CHARS:
            raise DataError(
                f"Row {self._written:,} has {len(text):,} characters in {self._header[column][:40]!r}, and a "
                f"workbook's cell holds at most {MAX_CELL_CHARS:,}. End --out in .csv or .parquet."
            )
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would copy it into the file as XML
            self._sheet.write_rich_string(self._row, column, text[:1], text[1:2], text[2:])
        else:
            self._sheet.write_string(self._row, column, text)
