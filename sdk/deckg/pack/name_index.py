"""Places by the words of their names, other names and brands. Each call gives rows, ascending."""

import hashlib
from array import array
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from deckg.arrays import Ints
from deckg.pack.keys import KEY, KeyList, is_unspaced, key, runs, singular
from deckg.pack.lists import NO_ROWS, Lists, intersection, union

MAX_NAME = 120  # characters; the rest is not searched
SHORTEST_PIECE = 3  # letters that may find a longer word
LONGEST_OPENING = 3  # words
_ROWS = 1 << 24  # more places than the largest pack has room for


@dataclass(frozen=True, eq=False)
class Spellings:
    """Places by a text, however it is spaced."""

    entries: Ints  # ascending; each is a text's `_hash` plus a row

    def __getitem__(self, words: list[str]) -> Ints:
        wanted = _hash(_telling(words))
        start, stop = self.entries.searchsorted(wanted), self.entries.searchsorted(wanted + _ROWS)
        return (self.entries[start:stop] - wanted).astype(np.int32) if words and start < stop else NO_ROWS


@dataclass(frozen=True, eq=False)
class NameIndex:
    """A script without spaces has no words to list, so each pair of its characters stands for one."""

    words: KeyList
    rows: Lists  # by word
    wholes: Spellings
    openings: Spellings  # a name's first word, its first two, and so on

    @classmethod
    def of(cls, names: Iterable[tuple[int, str]]) -> "NameIndex":
        """From pairs of a row and one of its names."""
        numbers: dict[bytes, int] = {}
        words, rows, wholes, openings = array("i"), array("i"), array("q"), array("q")
        for row, name in names:
            found = runs(name[:MAX_NAME])
            words.extend([numbers.setdefault(word, len(numbers)) for run in found for word in _keys(run)])
            rows.extend([row] * (len(words) - len(rows)))
            wholes.append(_hash(telling := _telling(found)) + row)
            openings.extend([_hash(telling[:end]) + row for end in range(1, len(telling))[:LONGEST_OPENING]])
        vocabulary, ranks = KeyList.of(np.array(list(numbers), KEY))
        by_word = Lists.of(ranks.astype(np.int32)[np.asarray(words)], np.asarray(rows), len(vocabulary.keys))
        return cls(vocabulary, by_word, *(Spellings(union(np.asarray(some))) for some in (wholes, openings)))

    def called(self, words: list[str]) -> Ints:
        """Those with this very name, however it is spaced."""
        return self.wholes[words]

    def opening_with(self, words: list[str]) -> Ints:
        """Those with a longer name that opens so, however it is spaced: "hardrock" for "Hard Rock Cafe"."""
        return self.openings[words]

    def having(self, words: list[str]) -> Ints:
        """Those whose names hold every word."""
        return intersection(*map(self._having, words)) if words else NO_ROWS

    def _having(self, word: str) -> Ints:
        if not is_unspaced(word):
            return self.rows[self.words.find(key([word]))]
        # People leave parts of a name out, so each character only needs one of its two neighbours.
        pairs = [self.rows.union(self.words.starting(pair)) for pair in _keys(word)[:-1] or _keys(word)]
        return intersection(*(union(*pairs[max(at - 1, 0) : at + 1]) for at in range(len(word))))

    def beginning(self, word: str) -> Ints:
        """Those with a word that begins so."""
        return self.rows.union(self.words.starting(key([word]))) if len(word) >= SHORTEST_PIECE else NO_ROWS

    def containing(self, word: str) -> Ints:
        """For languages that join words: "kirkko" is in "Tuomiokirkko"."""
        return self.rows.union(self.words.containing(key([word]))) if len(word) > SHORTEST_PIECE else NO_ROWS

    def misspelt(self, word: str) -> Ints:
        """Those with a word that this is likeliest a slip for."""
        return union(NO_ROWS, *(self.rows[number] for number in self.words.slips(word)[0]))


def _keys(run: str) -> list[bytes]:
    return [run[at : at + 2].encode() for at in range(len(run))] if is_unspaced(run) else [key([run])]


def _telling(words: list[str]) -> list[str]:
    """The words that tell a name apart. People leave out a first "the", and write "and" for "&"."""
    return [singular(word) for word in (words[1:] if words[:1] == ["the"] else words) if word != "and"]


def _hash(words: list[str]) -> int:
    """39 bits, with room below them for a row."""
    return int.from_bytes(hashlib.blake2b("".join(words).encode(), digest_size=5).digest()) // 2 * _ROWS
