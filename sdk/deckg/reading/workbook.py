"""An Excel workbook as the lines of a CSV file, so that one reader of tables serves both."""

import csv
import io
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, time
from itertools import chain
from pathlib import Path

from deckg.errors import InputError
from deckg.reading.files import Allowance, File, require_content

WORKBOOKS = (".xlsx", ".xlsm")


def workbook_lines(path: File) -> Iterator[str]:
    """Of the first visible sheet, and of the others that begin with the same row, such as other years."""
    if not isinstance(path, Path):
        raise InputError(f"{path} is a workbook inside an archive; unpack it first")
    require_content(path)
    try:
        for row in _rows(path):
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


def _rows(path: Path) -> Iterator[list[str]]:
    from openpyxl import load_workbook

    with path.open("rb") as file:
        Allowance(path).take(sum(part.file_size for part in zipfile.ZipFile(file).infolist()))
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            workbook = load_workbook(file, read_only=True, data_only=True)
        with closing(workbook):
            header = None
            for sheet in (sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"):
                sheet.reset_dimensions()  # some programs state them wrongly
                rows = (list(map(_text, row)) for row in sheet.iter_rows(values_only=True))
                first = next((row for row in rows if any(row)), None)
                if first and first == (header := header or first):
                    yield from chain([first], rows)


def _text(cell: object) -> str:
    if isinstance(cell, datetime) and cell.time() == time():
        return cell.date().isoformat()
    return "" if cell is None else str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
