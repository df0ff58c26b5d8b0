"""Structs, maps and lists that were written into a cell as text: by JSON, DuckDB, pandas or PostgreSQL."""

import json
import re
from typing import Any

from deckg.reading.jsonstream import MAX_DEPTH

_QUOTED = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
_HSTORE = re.compile(r'("(?:[^"\\]|\\.)*+") ?=> ?("(?:[^"\\]|\\.)*+"|NULL)(?:, ?|$)')
_OPENING = re.compile(r"\s*(?:array\()?([\[{(])\s*")
_AFTER_ARRAY = re.compile(r",\s*dtype=[^)]*\)")  # numpy's
_KEY = re.compile(rf"({_QUOTED})\s*[:=]\s*|([^=,{{}}]*)=")
_TEXT = re.compile(rf"({_QUOTED})(?=\s*[,\]}})]|\s+['\"])")
_COMMA = re.compile(r"\s*,?\s*")
# DuckDB may leave out the quotes, and a comma then ends a value only if a key follows it.
_BARE = {
    "{": re.compile(rf"(?:(?!,\s*(?:(?:{_QUOTED})\s*[:=]|[\w:-]+=))[^}}])*"),
    "[": re.compile(r"[^,\]]*"),
    "(": re.compile(r"[^,)]*"),
}
_CLOSING = {"{": "}", "[": "]", "(": ")"}


def unflattened(value: Any) -> Any:
    """The dictionary or list that a text spells. Any other value stays as it is."""
    if not isinstance(value, str) or not value.startswith(("{", "[", '"')):
        return value
    if value[0] == '"':
        pairs, at = {}, 0
        while pair := _HSTORE.match(value, at):
            pairs[_unquoted(pair[1])], at = None if pair[2] == "NULL" else _unquoted(pair[2]), pair.end()
        return pairs if at == len(value) else value
    try:
        found, end = _value(value, 0, "", 0)
    except ValueError:
        return value
    return found if end == len(value) else value


def _value(text: str, at: int, inside: str, depth: int) -> tuple[Any, int]:
    """The value that begins at `at`, and where it ends."""
    if quoted := _TEXT.match(text, at):
        return _unquoted(quoted[1]), quoted.end()
    opening = _OPENING.match(text, at)
    if not opening or (opening[1] == "(" and inside != "["):
        bare = _BARE[inside].match(text, at)
        assert bare
        return None if bare[0].strip() in ("NULL", "null", "None", "nan") else bare[0].strip(), bare.end()
    if depth > MAX_DEPTH:
        raise ValueError("nested too deeply")
    kind, at, keys, values = opening[1], opening.end(), [], []
    while not text.startswith(_CLOSING[kind], at):
        start = at
        if kind == "{":
            if not (name := _KEY.match(text, at)):
                raise ValueError("a key is missing")
            keys.append(_unquoted(name[1]) if name[1] else name[2])
            at = name.end()
        value, at = _value(text, at, kind, depth + 1)
        values.append(value)
        if (at := _end_of(_COMMA, text, at)) == start:
            raise ValueError("it is cut short")
    at = _end_of(_AFTER_ARRAY, text, at + 1) if "array" in opening[0] else at + 1
    if kind == "{":
        return dict(zip(keys, values, strict=True)), at
    if values and all(isinstance(pair, tuple) and len(pair) == 2 for pair in values):  # a map, in pandas
        return {str(name): value for name, value in values}, at
    return tuple(values) if kind == "(" else values, at


def _end_of(pattern: re.Pattern[str], text: str, at: int) -> int:
    found = pattern.match(text, at)
    return found.end() if found else at


def _unquoted(quoted: str) -> str:
    def letter(escape: re.Match[str]) -> str:
        if escape[1] in ("n", "r", "t"):
            return " "
        if escape[1][0] == "x" and len(escape[1]) == 3:
            return chr(int(escape[1][1:], 16))
        return str(json.loads(f'"{escape[0]}"')) if len(escape[1]) > 1 else escape[1]

    return re.sub(r"\\(u[\da-fA-F]{4}(?:\\u[\da-fA-F]{4})*|x[\da-fA-F]{2}|.)", letter, quoted[1:-1])
