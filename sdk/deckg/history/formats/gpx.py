"""The waypoints of a GPX file. Tracks and routes say where someone passed, not where they stopped."""

from collections.abc import Iterator
from datetime import UTC
from pathlib import Path
from xml.parsers import expat

from deckg.errors import InputError
from deckg.history.formats import Visit
from deckg.reading.files import open_bytes
from deckg.reading.jsonstream import MAX_DEPTH, MAX_TEXT
from deckg.reading.values import parse_degrees, parse_time, usable_position
from deckg.text import tidy

_FIELDS = ("name", "time", "type")
_FIELD_LENGTH = 1_000  # characters that are kept


def read_gpx(path: Path) -> Iterator[Visit]:
    waypoints = _Waypoints()
    parser = expat.ParserCreate()  # with namespaces, each tag would repeat a URI of any length
    parser.StartElementHandler = waypoints.start
    parser.CharacterDataHandler = waypoints.text
    parser.EndElementHandler = waypoints.end
    parser.EntityDeclHandler = parser.AttlistDeclHandler = _refuse_declaration
    with open_bytes(path) as file:
        try:
            while chunk := file.read(1 << 16):
                parser.Parse(chunk)
                if file.tell() - parser.CurrentByteIndex > MAX_TEXT:
                    raise ValueError(f"a tag is longer than the limit of {MAX_TEXT:,} bytes")
                yield from waypoints.finished
                waypoints.finished.clear()
            parser.Parse(b"", True)
        except expat.ExpatError as error:
            raise InputError(f"{path} is not valid GPX: {error}") from None
        except (ValueError, LookupError) as error:
            raise InputError(f"{path}, line {parser.CurrentLineNumber}: {error}") from None
    yield from waypoints.finished


class _Waypoints:
    def __init__(self) -> None:
        self.finished: list[Visit] = []
        self._open: list[str] = []  # from the root down
        self._fields: dict[str, str] = {}

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._open.append(tag.rpartition(":")[2].lower())
        if len(self._open) > MAX_DEPTH:
            raise ValueError(f"nested more than the limit of {MAX_DEPTH} levels deep")
        if self._open[1:] == ["wpt"]:
            self._fields = {key: attributes.get(key, "") for key in ("lat", "lon", *_FIELDS)}

    def text(self, text: str) -> None:
        if len(self._open) == 3 and self._open[1] == "wpt" and (field := self._open[2]) in _FIELDS:
            self._fields[field] = (self._fields[field] + text)[:_FIELD_LENGTH]

    def end(self, _: str) -> None:
        if self._open.pop() != "wpt" or len(self._open) != 1:
            return
        fields = {key: tidy(text) for key, text in self._fields.items()}
        when = parse_time(fields["time"]) if fields["time"] else None
        self.finished.append(
            Visit(
                when.replace(tzinfo=UTC) if when and not when.tzinfo else when,  # GPX times are UTC
                *usable_position(parse_degrees(fields["lat"]), parse_degrees(fields["lon"])),
                name=fields["name"],
                category=fields["type"],
            )
        )


def _refuse_declaration(*_: object) -> None:
    raise ValueError("it declares XML entities or attributes, which GPX has no use for")
