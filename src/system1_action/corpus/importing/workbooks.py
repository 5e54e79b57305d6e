"""Reading and writing xlsx workbooks."""

import datetime
import warnings
from collections.abc import Sequence
from io import BytesIO
from typing import Any
from zipfile import ZipFile

from openpyxl import Workbook, load_workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.reader.excel import ExcelReader
from openpyxl.styles import Alignment, Font
from openpyxl.utils import get_column_letter
from openpyxl.utils.escape import unescape

from system1_action.core.errors import Refusal
from system1_action.core.files import MEGABYTE
from system1_action.corpus.importing.cells import BadValue, quoted

MAX_UNPACKED_BYTES = 400 * MEGABYTE
MAX_PACKING_RATIO = 200
MAX_CELLS = 10_000_000
MAX_CELL_CHARACTERS = 32_767
_WIDEST_COLUMN = 60
_MAX_ROWS = 1_048_576
_UNCALCULATED = BadValue("is a formula with no saved result; open the workbook and save it again")

Grid = list[list[Any]]


def read_workbook(content: bytes, *, name: str) -> dict[str, Grid]:
    """Each sheet's values, one list for every row from the first."""
    try:
        _refuse_bomb(content, name)
        with warnings.catch_warnings(action="ignore"):
            sheets = _read_sheets(content, name, results=False)
            if any(_UNCALCULATED in row for table in sheets.values() for row in table):
                _fill_in_results(sheets, _read_sheets(content, name, results=True))
    except Refusal:
        raise
    except Exception:  # openpyxl fails on a damaged file in more ways than can be listed
        raise Refusal(
            f"{name}: is not an xlsx workbook, or is damaged or locked with a password. "
            "Save it again as xlsx or as UTF-8 CSV."
        ) from None
    return sheets


def with_merged_cells(content: bytes) -> set[str]:
    """A valid workbook's sheets that have merged cells. openpyxl does not tell when it streams."""
    reader: Any = ExcelReader(BytesIO(content), read_only=True)
    with reader.archive as archive, warnings.catch_warnings(action="ignore"):
        reader.read_manifest()
        reader.read_workbook()
        return {
            sheet.name
            for sheet, part in reader.parser.find_sheets()
            if part.target in archive.namelist() and b"mergeCell ref=" in archive.read(part.target)
        }


def _refuse_bomb(content: bytes, name: str) -> None:
    # zipfile never yields more than an entry declares, so the declared sizes are a true bound.
    with ZipFile(BytesIO(content)) as archive:
        unpacked = sum(entry.file_size for entry in archive.infolist())
    if unpacked > min(MAX_UNPACKED_BYTES, 10 * MEGABYTE + MAX_PACKING_RATIO * len(content)):
        raise Refusal(
            f"{name}: unpacks to {unpacked / MEGABYTE:,.0f} MB. The limit is "
            f"{MAX_UNPACKED_BYTES // MEGABYTE} MB, and {MAX_PACKING_RATIO} times the file's size. "
            "Save the sheet as UTF-8 CSV."
        )


def _read_sheets(content: bytes, name: str, *, results: bool) -> dict[str, Grid]:
    workbook: Any = load_workbook(BytesIO(content), read_only=True, data_only=results)
    sheets: dict[str, Grid] = {}
    cells = 0
    for sheet in workbook.worksheets:
        sheet.reset_dimensions()  # some programs record a wrong size, which would hide rows
        table = sheets[sheet.title] = []
        for row in sheet.iter_rows():
            cells += len(row) + 1
            if cells > MAX_CELLS or len(table) == _MAX_ROWS:
                raise Refusal(
                    f"{name}: has more than {MAX_CELLS:,} cells or {_MAX_ROWS:,} rows, counting "
                    "empty ones. Save the sheet as UTF-8 CSV."
                )
            table.append([_value(cell) for cell in row])
    return sheets


def _value(cell: Any) -> Any:
    value = cell.value
    if cell.data_type == "f":
        return _UNCALCULATED
    if cell.data_type == "e":
        return BadValue("shows a spreadsheet error; correct the cell")
    if isinstance(value, str):
        # Through UTF-16, because an escaped emoji arrives as its two halves.
        return unescape(value).encode("utf-16", "surrogatepass").decode("utf-16")
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return str(value).removesuffix(" 00:00:00")
    return "" if cell.data_type == "str" else value


def _fill_in_results(sheets: dict[str, Grid], results: dict[str, Grid]) -> None:
    for title, table in sheets.items():
        for row, calculated in zip(table, results[title], strict=True):
            row[:] = [
                written if result is None else result
                for written, result in zip(row, calculated, strict=True)
            ]


def encode_workbook(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> bytes:
    """One sheet of text cells. The first column holds the ids."""
    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("cases")
    sheet.freeze_panes = "B2"
    for index, name in enumerate(columns):
        longest = max([columns, *rows], key=lambda row: len(row[index].encode("utf-16-le")))
        length = len(longest[index].encode("utf-16-le")) // 2
        if length > MAX_CELL_CHARACTERS:
            raise Refusal(
                f"Case {quoted(longest[0])}: `{name}` is longer than the {MAX_CELL_CHARACTERS:,} "
                "characters that a workbook's cell holds. Export to a .csv file instead."
            )
        width = min(length + 4, _WIDEST_COLUMN)
        sheet.column_dimensions[get_column_letter(index + 1)].width = width
    wrapped, bold = Alignment(wrap_text=True, vertical="top"), Font(bold=True)

    def cell(text: str, font: Font | None = None) -> Any:
        made = WriteOnlyCell(sheet, text)
        made.data_type, made.number_format, made.alignment = "s", "@", wrapped
        if font:
            made.font = font
        return made

    sheet.append([cell(name, bold) for name in columns])
    for row in rows:
        sheet.append([cell(text) if text else None for text in row])
    workbook.save(saved := BytesIO())
    return saved.getvalue()
