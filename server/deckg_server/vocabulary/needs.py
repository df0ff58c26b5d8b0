"""The list of everyday needs in needs.txt, and words for the commonest in other languages."""

from collections import defaultdict
from collections.abc import Container, Iterator
from pathlib import Path

from deckg.errors import InputError
from deckg.pack.phrasebook import Strength

NEEDS = Path(__file__).with_name("needs.txt")
TRANSLATIONS = Path(__file__).with_name("translations.txt")


def read_needs(senses: set[str]) -> dict[str, dict[str, int]]:
    """For each English phrase, the senses that meet the need. `senses` are the vocabulary's."""
    paths = {sense.removeprefix("category:") for sense in senses if sense.startswith("category:")}
    needs: dict[str, dict[str, int]] = defaultdict(dict)
    for phrases, listing in _equations(NEEDS):
        for names, strength in zip(listing.split(" ~ "), (Strength.NEED, Strength.KINDRED), strict=False):
            met = {_sense(name, paths): strength for name in names.split(", ")}
            for phrase in phrases.split(", "):
                needs[phrase] |= met
    return dict(needs)


def read_translations(languages: Container[str]) -> Iterator[tuple[str, list[str]]]:
    """Pairs of a need's English phrase, and the words for it in one of these languages."""
    for phrase, listing in _equations(TRANSLATIONS):
        for language, _, words in (entry.partition(": ") for entry in listing.split("; ")):
            if language in languages:
                yield phrase, words.split(", ")


def _equations(path: Path) -> Iterator[tuple[str, str]]:
    for line in path.read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            left, _, right = line.partition(" = ")
            yield left, right


def _sense(name: str, paths: set[str]) -> str:
    if name.startswith("+"):
        return f"tag:{name[1:]}"
    found = [name] if name in paths or ">" in name else [path for path in paths if path.endswith(f"> {name}")]
    if len(found) != 1:
        raise InputError(f"{NEEDS} names {name!r}, which is the end of {len(found)} categories")
    return f"category:{found[0]}"
