"""An Excel workbook as the lines of a CSV file, so that one reader of tables serves both."""

import csv
import io
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import datetime, time
from itertools import dropwhile, islice
from pathlib import Path
from typing import Any

from deckg.errors import InputError
from deckg.reading.files import Allowance, File, require_content
from deckg.reading.headings import HEADER_WITHIN

WORKBOOKS = (".xlsx", ".xlsm")


def workbook_lines(path: File, headings_in: Callable[[list[str]], int]) -> Iterator[str]:
    """Of the visible sheet whose header has the most known headings, and of others with the same header."""
    if not isinstance(path, Path) and path.archive:
        raise InputError(f"{path} is a workbook inside an archive; unpack it first")
    require_content(path)
    try:
        for row in _rows(path, headings_in):
            csv.writer(line := io.StringIO()).writerow(row)
            yield line.getvalue()
    except InputError:
        raise
    # openpyxl has no error of its own for a damaged part.
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        LookupError,
        SyntaxError,
        TypeError,
        ValueError,
    ):
        raise InputError(f"{path} is not a whole Excel workbook, or it has a password") from None


def _rows(path: File, headings_in: Callable[[list[str]], int]) -> Iterator[list[str]]:
    from openpyxl import load_workbook

    with path.open("rb") as file:
        Allowance(path).take(sum(part.file_size for part in zipfile.ZipFile(file).infolist()))
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            workbook = load_workbook(file, read_only=True, data_only=True)
        with closing(workbook):
            sheets = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
            headers = [
                max(islice(_cells(sheet), HEADER_WITHIN), key=headings_in, default=[]) for sheet in sheets
            ]
            header = max(headers, key=headings_in, default=[])
            alike = (sheet for sheet, own in zip(sheets, headers, strict=True) if own == header)
            for count, sheet in enumerate(alike):
                # The titles above a later sheet's header would pass for rows.
                yield from dropwhile(lambda row: row != header, _cells(sheet)) if count else _cells(sheet)


def _cells(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs state them wrongly
    return (list(map(_text, row)) for row in sheet.iter_rows())


def _text(cell: Any) -> str:
    """A date is stored as its midnight, and only the cell's format tells the two apart."""
    value = cell.value
    if isinstance(value, datetime) and value.time() == time() and "h" not in cell.number_format.lower():
        value = value.date()
    elif isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value)
