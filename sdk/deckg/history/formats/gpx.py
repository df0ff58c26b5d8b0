"""The waypoints and tracks of a GPX file. A route is a plan, and is passed over."""

import math
from collections.abc import Iterator
from datetime import UTC, datetime
from xml.parsers import expat

from deckg.errors import InputError
from deckg.history.formats import Record, Visit
from deckg.reading.files import File, open_bytes
from deckg.reading.jsonstream import MAX_DEPTH, MAX_TEXT
from deckg.reading.values import parse_degrees, parse_time, usable_position
from deckg.text import tidy

_FIELDS = ("name", "time", "type")
_PATHS = (["wpt"], ["trk", "trkseg", "trkpt"])  # below the root
_NO_CLOCK = ("0001-", "1899-", "1901-", "1969-")  # as receivers write until they have found the time
_FIELD_LENGTH = 1_000  # characters that are kept


def read_gpx(path: File) -> Iterator[Record]:
    points = _Points()
    parser = expat.ParserCreate()  # with namespaces, each tag would repeat a URI of any length
    parser.StartElementHandler = points.start
    parser.CharacterDataHandler = points.text
    parser.EndElementHandler = points.end
    parser.EntityDeclHandler = parser.AttlistDeclHandler = _refuse_declaration
    with open_bytes(path) as file:
        try:
            while chunk := file.read(1 << 16):
                parser.Parse(chunk)
                if file.tell() - parser.CurrentByteIndex > MAX_TEXT:
                    raise ValueError(f"a tag is longer than the limit of {MAX_TEXT:,} bytes")
                yield from points.finished
                points.finished.clear()
            parser.Parse(b"", True)
        except expat.ExpatError as error:
            raise InputError(f"{path} is not valid GPX: {error}") from None
        except (ValueError, LookupError) as error:
            raise InputError(f"{path}, line {parser.CurrentLineNumber}: {error}") from None
    yield from points.finished


class _Points:
    def __init__(self) -> None:
        self.finished: list[Record] = []
        self._open: list[str] = []  # from the root down
        self._fields: dict[str, str] = {}

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._open.append(tag.rpartition(":")[2].lower())
        if len(self._open) > MAX_DEPTH:
            raise ValueError(f"nested more than the limit of {MAX_DEPTH} levels deep")
        if self._open[1:] in _PATHS:
            self._fields = {key: attributes.get(key, "") for key in ("lat", "lon", *_FIELDS)}

    def text(self, text: str) -> None:
        if self._open[1:-1] in _PATHS and (field := self._open[-1]) in _FIELDS:
            self._fields[field] = (self._fields[field] + text)[:_FIELD_LENGTH]

    def end(self, _: str) -> None:
        path = self._open[1:]
        self._open.pop()
        if path not in _PATHS:
            return
        fields = {key: tidy(text) for key, text in self._fields.items()}
        position = usable_position(parse_degrees(fields["lat"]), parse_degrees(fields["lon"]))
        if path == ["wpt"]:
            when = _time(fields["time"])
            self.finished.append(Visit(when, *position, name=fields["name"], category=fields["type"]))
        elif not fields["time"].startswith(_NO_CLOCK) and (when := _time(fields["time"])):
            self.finished.append((when.timestamp(), *position, math.nan))


def _time(text: str) -> datetime | None:
    when = parse_time(text) if text else None
    return when.replace(tzinfo=UTC) if when and not when.tzinfo else when  # GPX times are UTC


def _refuse_declaration(*_: object) -> None:
    raise ValueError("it declares XML entities or attributes, which GPX has no use for")
