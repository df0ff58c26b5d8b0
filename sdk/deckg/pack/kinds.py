"""The device's own verdict on a category's label, whatever the operator's catalogue says of the place.

English is judged by the lists in `english`. All languages, English too, are also looked up in kinds.npy,
which `deckg-server vocabulary` derives from the iD editor's tagging schema (© iD Contributors, see
kinds.LICENSE). That table is mapped for one label at a time, so it takes none of a running device's memory.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator
from enum import IntEnum, StrEnum
from functools import cache, lru_cache
from importlib.resources import files
from pathlib import Path

import numpy as np

from deckg.arrays import Keys
from deckg.pack import english
from deckg.pack.english import is_office
from deckg.text import stems

__all__ = ["TABLE", "Role", "Sensitivity", "is_known", "is_office", "is_sensitive", "table_keys", "verdict"]

TABLE = files("deckg") / "pack" / "kinds.npy"  # sorted `table_keys`
MAX_ROOT = 14  # letters
MAX_LABEL = 500  # characters; a longer one cannot be ordinary, and only this much is looked up

_ALTERNATIVES = re.compile(r"[/,;&|()（）、，・]| and | or ")


class Sensitivity(IntEnum):
    UNKNOWN = 0
    ORDINARY = 1
    SENSITIVE = 2


class Role(StrEnum):
    """What the table can say about some stems."""

    SENSITIVE_LABEL = "sensitive label"  # only as the whole label: "Haus"
    SENSITIVE_WORDS = "sensitive words"  # anywhere in a label: "Kirche"
    SENSITIVE_ROOT = "sensitive root"  # also inside a word, in languages that join words: "Arzt", "医院"
    ORDINARY_LABEL = "ordinary label"  # only as the whole label: "Kneipe"
    ORDINARY_ENDING = "ordinary ending"  # at the end of an English label: "butcher"


def table_keys(role: Role, texts: Iterable[str]) -> Keys:
    entries = (f"{role}:{text}".encode(errors="replace") for text in texts)
    return np.frombuffer(b"".join(hashlib.blake2b(e, digest_size=8).digest() for e in entries), "<u8")


@lru_cache(maxsize=4_096)
def verdict(category_path: str) -> Sensitivity:
    """A path such as "Shop > Pharmacy" is sensitive if any level is, or else ordinary if any level is."""
    levels = [stems(level) for level in category_path.split(">")]
    if " ".join(levels[-1]) in english.ALONE or any(map(english.is_sensitive, levels)):
        return Sensitivity.SENSITIVE
    table = np.load(TABLE, mmap_mode="r").view(np.ndarray) if isinstance(TABLE, Path) else _unzipped()
    *parents, last = category_path[:MAX_LABEL].split(">")
    if _holds(table, Role.SENSITIVE_LABEL, [" ".join(stems(last))]):
        return Sensitivity.SENSITIVE
    found = max(_level_verdict(table, level) for level in (*parents, last))
    return Sensitivity.UNKNOWN if found == Sensitivity.ORDINARY and len(category_path) > MAX_LABEL else found


def is_sensitive(category_path: str) -> bool:
    return verdict(category_path) == Sensitivity.SENSITIVE


def is_known(category_path: str) -> bool:
    """Whether the path says what kind of place this is."""
    return verdict(category_path) != Sensitivity.UNKNOWN


@cache
def _unzipped() -> Keys:
    """A file inside a zipped install cannot be mapped."""
    with TABLE.open("rb") as file:
        table: Keys = np.load(file)
    return table


def _level_verdict(table: Keys, level: str) -> Sensitivity:
    whole = stems(level)
    if _holds(table, Role.ORDINARY_LABEL, [" ".join(whole)]):
        return Sensitivity.ORDINARY
    runs = (" ".join(whole[at : at + length]) for at in range(len(whole)) for length in range(1, 5))
    if _holds(table, Role.SENSITIVE_WORDS, runs):
        return Sensitivity.SENSITIVE
    parts = [part for part in map(stems, _ALTERNATIVES.split(level)) if part]
    unclear = [word for part in parts if not _is_ordinary(table, part) for word in part]
    compounds = (word for word in unclear if not _holds(table, Role.ORDINARY_LABEL, [word]))
    if _holds(table, Role.SENSITIVE_ROOT, (piece for word in compounds for piece in _pieces(word))):
        return Sensitivity.SENSITIVE
    return (
        Sensitivity.ORDINARY if (parts and not unclear) or _is_ordinary(table, whole) else Sensitivity.UNKNOWN
    )


def _is_ordinary(table: Keys, label: list[str]) -> bool:
    """English names the kind last, or just before words that say nothing: "car repair service"."""
    if _holds(table, Role.ORDINARY_LABEL, [" ".join(label)]):
        return True
    for end in range(len(label), 0, -1):
        endings = [" ".join(label[start:end]) for start in range(max(0, end - 4), end)]
        if not english.ORDINARY.isdisjoint(endings) or _holds(table, Role.ORDINARY_ENDING, endings):
            return True
        if label[end - 1] not in english.VAGUE:
            break
    return False


def _pieces(word: str) -> Iterator[str]:
    for start in range(len(word)):
        for end in range(start + 2, min(start + MAX_ROOT, len(word)) + 1):
            yield word[start:end]


def _holds(table: Keys, role: Role, texts: Iterable[str]) -> bool:
    keys = table_keys(role, texts)
    return bool((table.take(table.searchsorted(keys), mode="clip") == keys).any())
