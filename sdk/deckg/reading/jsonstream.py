"""The records of a JSON file, one at a time, so that memory does not grow with the file."""

from collections.abc import Collection, Iterator
from typing import Any, TextIO

from deckg.errors import InputError
from deckg.reading.files import File, open_text
from deckg.text import tidy

MAX_DEPTH = 32
MAX_TEXT = 4_000_000  # characters in one value
_CHUNK = 1 << 16  # characters

Events = Iterator[tuple[str, Any]]


def records(
    path: File, lists: Collection[str], *, max_values: int, skip: Collection[str] = ()
) -> Iterator[dict[str, Any]]:
    """The objects in a top-level array, or in a top-level object's arrays under the keys in `lists`.

    A top-level object with none of those keys is itself a record, so one record a line works too. Keys in
    `skip` are passed over at any depth, and what is left of a record may hold `max_values` values.
    """
    import ijson

    with open_text(path) as file:
        try:
            yield from _Parser(path, _events(file, path), skip, max_values).records(lists)
        except ijson.JSONError as error:
            reason = (
                error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
            )
            raise InputError(
                f"{path} is not valid JSON: {tidy(reason).partition(' (right here)')[0]}"
            ) from None


def dig(value: Any, *keys: str | int) -> Any:
    """`value[key][key]...`, or None where the document has another shape."""
    for key in keys:
        if isinstance(value, dict):
            value = value.get(key)
        elif isinstance(value, list) and isinstance(key, int) and key < len(value):
            value = value[key]
        else:
            return None
    return value


def text_of(value: Any) -> str:
    """A string or number as text. Null, arrays and objects give ""."""
    if value is None or isinstance(value, dict | list):
        return ""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else tidy(str(value))


def _events(file: TextIO, path: File) -> Events:
    import ijson

    events = ijson.sendable_list()
    parser = ijson.basic_parse_coro(events, use_float=True, multiple_values=True)
    pending = 0
    while chunk := file.read(_CHUNK):
        parser.send(chunk.replace("\x1e", "\n").encode())  # RFC 8142 starts each record with that character
        pending = 0 if events else pending + len(chunk)
        if pending > MAX_TEXT:
            raise InputError(f"{path} has a value of more than the limit of {MAX_TEXT:,} characters")
        yield from events
        events.clear()
    parser.close()
    yield from events


class _Parser:
    """Builds values from ijson's events, as its `ObjectBuilder` would, but within limits."""

    def __init__(self, path: File, events: Events, skip: Collection[str], max_values: int) -> None:
        self._path, self._events, self._skip, self._max_values = path, events, skip, max_values
        self._room = max_values  # that the record being built has left; 100 characters count as a value

    def records(self, lists: Collection[str]) -> Iterator[dict[str, Any]]:
        for event, _ in self._events:
            if event == "start_array":
                yield from self._listed()
            elif event == "start_map":
                record, has_lists = {}, False
                self._room = self._max_values
                for key, event, value in self._members():
                    if key in lists and event == "start_array":
                        has_lists = True
                        yield from self._listed()
                    elif has_lists:
                        self._pass_over(event)
                    else:
                        record[key] = self._build(event, value, 1)
                if not has_lists:
                    yield record

    def _listed(self) -> Iterator[dict[str, Any]]:
        for event, value in self._until("end_array"):
            self._room = self._max_values
            if isinstance(item := self._build(event, value, 1), dict):
                yield item

    def _build(self, event: str, value: Any, depth: int) -> Any:
        self._room -= 1 + len(value) // 100 if event == "string" else 1
        if self._room < 0:
            raise InputError(
                f"{self._path} has a record of more than the limit of {self._max_values:,} values"
            )
        if event not in ("start_map", "start_array"):
            return value
        self._check(depth)
        if event == "start_array":
            return [self._build(*item, depth + 1) for item in self._until("end_array")]
        return {key: self._build(event, value, depth + 1) for key, event, value in self._members()}

    def _members(self) -> Iterator[tuple[str, str, Any]]:
        """The keys of the object that has just begun, each with the first event of its value."""
        for _, key in self._until("end_map"):
            event, value = next(self._events)
            if key in self._skip:
                self._pass_over(event)
            else:
                self._room -= len(key) // 100
                yield key, event, value

    def _until(self, end: str) -> Events:
        return iter(self._events.__next__, (end, None))

    def _pass_over(self, event: str) -> None:
        if event not in ("start_map", "start_array"):
            return
        depth = 1
        for event, _ in self._events:
            if event in ("start_map", "start_array"):
                depth += 1
                self._check(depth)
            elif event in ("end_map", "end_array"):
                depth -= 1
                if not depth:
                    return

    def _check(self, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise InputError(f"{self._path} is nested more than the limit of {MAX_DEPTH} levels deep")
