"""The JSON files that institutions hand to each other, and can read before they agree."""

import re
from pathlib import Path
from typing import TypeVar

import msgspec

from deckg.errors import InputError
from deckg.files import read_at_most, write_atomically

T = TypeVar("T")

MAX_BYTES = 256 << 20


def write_document(path: Path, document: object) -> None:
    write_atomically(path, msgspec.json.format(msgspec.json.encode(document)) + b"\n", public=True)


def read_document(path: Path, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(read_at_most(path, MAX_BYTES), type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        noun = re.findall("[A-Z][a-z]*", kind.__name__)[-1].lower()
        raise InputError(f"{path} is not a federation's {noun}: {error}") from error
