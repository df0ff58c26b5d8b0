"""The vocabulary's file: a zip of an index and one JSON member a language, so that each is read alone."""

import io
import zipfile
from collections.abc import Mapping
from pathlib import Path

import msgspec

from deckg.errors import InputError

FORMAT = 1
SHIPPED = Path(__file__).with_name("vocabulary.zip")


class Concept(msgspec.Struct, frozen=True, array_like=True):
    """A kind of place, such as `amenity/cafe`, or a tag that places have, such as `cuisine=thai`."""

    is_kind: bool
    tags: dict[str, str]  # in OpenStreetMap; the value * stands for any


class Words(msgspec.Struct, frozen=True, array_like=True):
    names: list[str]  # the usual one first; each means the concept
    terms: list[str]  # what people may type to find it, such as "espresso" for a café


class _Index(msgspec.Struct, frozen=True):
    format: int
    source: str
    languages: list[str]
    concepts: dict[str, Concept]


class Vocabulary:
    def __init__(self, path: Path = SHIPPED) -> None:
        self._path = path
        index = msgspec.json.decode(self._member("index"), type=_Index)
        if index.format != FORMAT:
            raise InputError(f"{path} has format {index.format} and this release reads format {FORMAT}")
        self.source, self.languages, self.concepts = index.source, index.languages, index.concepts

    def words(self, language: str) -> dict[str, Words]:
        """By concept. A regional language, such as `de-AT`, has only what its translators wrote."""
        if language not in self.languages:
            raise InputError(f"the vocabulary has no language {language!r}: {', '.join(self.languages)}")
        return msgspec.json.decode(self._member(language), type=dict[str, Words])

    def _member(self, name: str) -> bytes:
        with zipfile.ZipFile(self._path) as archive:
            return archive.read(f"{name}.json")


def encode(source: str, concepts: dict[str, Concept], words: Mapping[str, dict[str, Words]]) -> bytes:
    """The same words always give the same file."""
    members = {"index": _Index(FORMAT, source, sorted(words), concepts), **words}
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name in sorted(members):
            content = msgspec.json.encode(members[name], order="sorted")
            archive.writestr(zipfile.ZipInfo(f"{name}.json"), content, zipfile.ZIP_DEFLATED, 9)
    return file.getvalue()
