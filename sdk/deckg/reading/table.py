"""CSV tables and workbooks as people save them: any usual separator, a title, empty rows, a total."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, time
from functools import cache, cached_property, partial
from itertools import islice
from typing import TypeVar

from deckg.errors import InputError
from deckg.reading.files import File, extension, open_text
from deckg.reading.headings import HEADER_WITHIN, Names, find_header, key, recognise
from deckg.reading.values import (
    MISSING,
    date_order,
    is_position,
    parse_date_or_time,
    parse_degrees,
    parse_number,
    parse_position,
    parse_zone,
    usable_position,
)
from deckg.reading.workbook import WORKBOOKS, workbook_lines
from deckg.text import tidy

_TOTALS = frozenset(
    {"total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "totaal", "totalt", "summa"}
    | {"yhteensä", "razem", "итого", "合计", "合計", "합계"}
)
_ABOUT_A_PLACE = ("place_id", "category", "lat", "position", "time", "date")
_MIDNIGHT = re.compile(r"[ T](0?0:00(:00(\.0+)?)?|12:00(:00)? AM)$")
T = TypeVar("T")

MAX_LINE = 100_000  # characters
MAX_ROW = 1_000_000  # characters, over the lines that its quoted cells span


class Table:
    """A file's recognised columns, read in batches so that memory does not grow with the file.

    `find_header` explains `names`, `needs` and `chosen`.
    """

    def __init__(
        self,
        path: File,
        names: Names,
        needs: Sequence[Sequence[str]],
        *,
        max_lines: int,
        chosen: Mapping[str, str] | None = None,
        day_first: bool | None = None,
    ) -> None:
        self.path = path
        self._max_lines = max_lines
        self._day_first = day_first
        known = {**names, **{column: [name] for column, name in (chosen or {}).items() if name}}
        self._headings_in = lambda row: len(recognise(row, known))
        top = list(islice(self._lines(), HEADER_WITHIN))
        if not "".join(top).strip():
            raise InputError(f"{path} is empty")
        header = find_header(path, top, names, needs, chosen or {})
        self._start, self._separator, self.header, self._positions = header
        self.headings = {
            column: self.header[position].strip() for column, position in self._positions.items()
        }

    def __contains__(self, column: str) -> bool:
        return column in self._positions

    @property
    def unused(self) -> list[str]:
        """The headings of the columns that are not read."""
        return list(self._unused().values())

    def unused_with(self, fits: Callable[[str], bool]) -> list[str]:
        """The headings of the unread columns whose first value fits."""
        top = [row for _, row in islice(self._rows(), 1_000)]

        def first_value(at: int) -> str:
            return next(filter(None, (tidy(_cell(row, at)) for row in top)), "")

        return [name for at, name in self._unused().items() if fits(first_value(at))]

    def _unused(self) -> dict[int, str]:
        used = self._positions.values()
        return {at: tidy(name) for at, name in enumerate(self.header) if at not in used and name.strip()}

    def batches(self, size: int = 300_000) -> Iterator["Rows"]:
        """The rows under the header, of which there is at least one, about `size` characters at a time."""
        rows, empty = self._rows(), True
        while batch := list(_next_batch(rows, size)):
            lines, cells = zip(*batch, strict=True)
            columns = {
                name: _tidied([row[at] if at < len(row) else "" for row in cells])
                for name, at in self._positions.items()
            }
            empty = False
            yield Rows(self, list(lines), columns)
        if empty:
            raise InputError(f"{self.path} is empty: it has a header and no rows")

    def read(self) -> "Rows":
        """All rows at once."""
        whole = Rows(self, [], {column: [] for column in self._positions})
        # Larger batches would set off the garbage collector, which walks all the rows read so far.
        for batch in self.batches(10_000):
            whole.lines.extend(batch.lines)
            for column, cells in batch.columns.items():
                whole.columns[column].extend(cells)
        return whole

    @cached_property
    def day_first(self) -> bool | None:
        """The order of day and month, which one late row may be alone in showing."""
        if self._day_first is not None:
            return self._day_first
        return date_order(text for batch in self.batches() for text in batch.time_texts())

    def _lines(self) -> Iterator[str]:
        is_workbook = extension(self.path) in WORKBOOKS
        lines = workbook_lines(self.path, self._headings_in) if is_workbook else _text_lines(self.path)
        for number, line in enumerate(lines, 1):
            if len(line) >= MAX_LINE:
                raise InputError(
                    f"{self.path}, line {number}: over {MAX_LINE:,} characters; is it a CSV file?"
                )
            if number > self._max_lines:
                raise InputError(f"{self.path} has more than the limit of {self._max_lines:,} lines")
            yield line

    def _is_total(self, row: list[str], above: list[str]) -> bool:
        """Whether a last row holds sums. "Total" is also a petrol station, whose row says where or when."""
        labels = [at for at, cell in enumerate(row) if cell.lower().rstrip(": ") in _TOTALS]
        if not labels or len(row) == 1:
            return False
        if labels[0] == 0 and self._positions.get("name") != 0:
            return True
        own, other = (
            {name: _cell(cells, at).strip() for name, at in self._positions.items()} for cells in (row, above)
        )
        with suppress(KeyError, ValueError):
            if abs(parse_degrees(own["lat"])) > 1.9 * abs(parse_degrees(other["lat"])) > 10:
                del own["lat"]  # it has been summed too
        return not any(own.get(column) for column in _ABOUT_A_PLACE)

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        width, line, length = len(self.header), self._start, 0

        def lines() -> Iterator[str]:
            nonlocal length
            for text in islice(self._lines(), self._start, None):
                if (length := length + len(text)) > MAX_ROW:
                    raise InputError(f"{self.path}, line {line + 1}: a row of over {MAX_ROW:,} characters")
                yield text

        reader = csv.reader(lines(), delimiter=self._separator, skipinitialspace=True, strict=True)
        held: deque[tuple[int, list[str]]] = deque()  # the last rows, which may be a spreadsheet's sums
        try:
            for row in reader:
                line, length = self._start + reader.line_num, 0
                if not "".join(row).replace("-", "").strip() or row == self.header or row[0] == "```":
                    continue
                if len(row) > width and "".join(row[width:]).strip():
                    raise InputError(
                        f"{self.path}, line {line}: {len(row)} cells under {width} headings;"
                        f" put quotes around values that contain {self._separator!r}"
                    )
                held.append((line, row))
                if len(held) > 3:
                    yield held.popleft()
        except csv.Error as error:
            raise InputError(f"{self.path}, line {line + 1}: a quote is out of place ({error})") from None
        while held and self._is_total(held[-1][1], held[0][1]):
            held.pop()
        yield from held


@dataclass(frozen=True)
class Rows:
    """Some rows of a table, by column."""

    table: Table
    lines: list[int]
    columns: dict[str, list[str]]

    def __len__(self) -> int:
        return len(self.lines)

    def where(self, row: int) -> str:
        return f"{self.table.path}, line {self.lines[row]}"

    def texts(self, column: str) -> list[str]:
        """A column's cells; all empty if the file lacks it."""
        return self.columns.get(column) or [""] * len(self)

    def filled(self, column: str) -> list[str]:
        """A column in which no cell may be empty."""
        cells = self.texts(column)
        if "" in cells:
            raise InputError(f"{self.where(cells.index(''))}: {self.table.headings[column]} is empty")
        return cells

    def parsed(self, column: str, parse: Callable[..., T], *cells: Sequence[object]) -> list[T]:
        """`parse` of each cell of a column (or of `cells`). Its ValueError gets the line and the heading."""
        values: list[T] = []
        try:
            values.extend(map(parse, *(cells or [self.texts(column)])))
        except ValueError as error:
            raise InputError(f"{self.where(len(values))}, {self.table.headings[column]}: {error}") from None
        return values

    def numbers(self, column: str) -> list[float]:
        """A column of numbers; NaN where a row has none."""
        decimal_comma = "," in "".join(self.texts(column))
        return self.parsed(column, cache(partial(parse_number, decimal_comma=decimal_comma)))

    def positions(self) -> list[tuple[float, float]]:
        """Latitude and longitude from `lat` and `lon`, or from `position`; NaN where a row has none."""
        if "lat" not in self.table and any(map(is_position, self.columns.get("position", ()))):
            return self.parsed("position", parse_position)
        if ("lat" in self.table) != ("lon" in self.table):
            raise InputError(f"{self.table.path} needs both a lat and a lon column, and has one of them")
        return self.parsed(
            "lat", usable_position, *(self.parsed(axis, parse_degrees) for axis in ("lat", "lon"))
        )

    def time_texts(self) -> list[str]:
        """The columns `date` and `time` as one."""
        if "date" not in self.table:
            return self.texts("time")
        return list(map(_joined, self.texts("date"), self.texts("time")))

    def times(self) -> list[datetime | None]:
        """Each row's time from the columns of `WHEN`, naive if nothing gives its offset."""
        return [when for when, _ in self.times_and_precisions()]

    def times_and_precisions(self) -> list[tuple[datetime | None, bool]]:
        """Each row's time, and whether the row gives a date alone, for which the time is midnight."""
        column = "time" if "time" in self.table else "date"
        heading = key(self.table.headings.get(column, ""))
        in_utc = "utc" in heading or "gmt" in heading

        def parse(text: str, zone: str) -> tuple[datetime | None, bool]:
            if text.lower() in MISSING:
                return None, False
            when = parse_date_or_time(text, lambda: self.table.day_first)
            if not isinstance(when, datetime):
                return datetime.combine(when, time(), parse_zone(zone) if zone else None), True
            if in_utc and not when.tzinfo:
                when = when.replace(tzinfo=UTC)
            if zone:
                when = (
                    when.astimezone(parse_zone(zone))
                    if when.tzinfo
                    else when.replace(tzinfo=parse_zone(zone))
                )
            return when, False

        texts = self.time_texts()
        if len(texts) > 1 and all(_MIDNIGHT.search(text) for text in texts if text):
            texts = [_MIDNIGHT.sub("", text) for text in texts]  # this is how databases print dates
        return self.parsed(column, parse, texts, self.texts("zone"))


def _joined(day: str, clock: str) -> str:
    """A time that is longer than a time of day has its own date."""
    if not clock:
        return day
    return f"{_MIDNIGHT.sub('', day)} {clock}".strip() if ":" in clock[:3] or len(clock) < 9 else clock


def _cell(row: list[str], at: int) -> str:
    return row[at] if at < len(row) else ""


def _text_lines(path: File) -> Iterator[str]:
    with open_text(path) as file:
        yield from iter(partial(file.readline, MAX_LINE), "")


def _next_batch(rows: Iterator[tuple[int, list[str]]], room: int) -> Iterator[tuple[int, list[str]]]:
    for numbered in rows:
        yield numbered
        if (room := room - len(",".join(numbered[1])) - 16) < 0:
            return


def _tidied(cells: list[str]) -> list[str]:
    joined = "".join(cells)
    return list(map(str.strip if joined.isascii() and joined.isprintable() else tidy, cells))
