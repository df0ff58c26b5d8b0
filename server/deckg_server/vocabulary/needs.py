"""The list of everyday needs in needs.txt."""

from collections import defaultdict
from pathlib import Path

from deckg.errors import InputError
from deckg.pack.phrasebook import Strength

NEEDS = Path(__file__).with_name("needs.txt")


def read_needs(senses: set[str]) -> dict[str, dict[str, int]]:
    """For each English phrase, the senses that meet the need. `senses` are the vocabulary's."""
    paths = {sense.removeprefix("category:") for sense in senses if sense.startswith("category:")}
    needs: dict[str, dict[str, int]] = defaultdict(dict)
    for line in NEEDS.read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            phrases, _, listing = line.partition(" = ")
            for names, strength in zip(listing.split(" ~ "), (Strength.NEED, Strength.KINDRED), strict=False):
                met = {_sense(name, paths): strength for name in names.split(", ")}
                for phrase in phrases.split(", "):
                    needs[phrase] |= met
    return dict(needs)


def _sense(name: str, paths: set[str]) -> str:
    if name.startswith("+"):
        return f"tag:{name[1:]}"
    found = [name] if name in paths or ">" in name else [path for path in paths if path.endswith(f"> {name}")]
    if len(found) != 1:
        raise InputError(f"{NEEDS} names {name!r}, which is the end of {len(found)} categories")
    return f"category:{found[0]}"
