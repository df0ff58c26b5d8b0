"""Places by the words of their names, other names and brands."""

import hashlib
from array import array
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from deckg.arrays import Array, Ints, Keys, Mask
from deckg.pack import keys
from deckg.pack.keys import KEY, is_unspaced, key, runs
from deckg.pack.lists import Lists

MAX_NAME = 120  # characters; the rest is not searched
SHORTEST_PIECE = 3  # letters that may find a longer word


@dataclass(frozen=True, eq=False)
class NameIndex:
    """A script without spaces has no words to list, so each pair of its characters stands for one."""

    words: Array  # (W,) sorted keys
    rows: Lists  # by word
    wholes: Keys  # sorted hashes of whole names
    whole_rows: Ints
    places: int

    @classmethod
    def of(cls, names: Iterable[tuple[int, str]], places: int) -> "NameIndex":
        """From pairs of a row and one of its names."""
        numbers: dict[bytes, int] = {}
        words, rows, wholes, whole_rows = array("i"), array("i"), bytearray(), array("i")
        for row, name in names:
            found = runs(name[:MAX_NAME])
            words.extend(numbers.setdefault(word, len(numbers)) for run in found for word in _keys(run))
            rows.extend([row] * (len(words) - len(rows)))
            wholes += _hash(found)
            whole_rows.append(row)
        vocabulary, ranks = np.unique(np.array(list(numbers), KEY), return_inverse=True)
        by_word = Lists.of(ranks[np.asarray(words)], np.asarray(rows), len(vocabulary))
        order = np.argsort(hashes := np.frombuffer(wholes, "<u8"), kind="stable")
        return cls(vocabulary, by_word, hashes[order], np.asarray(whole_rows)[order], places)

    def called(self, words: list[str]) -> Ints:
        """The rows with this very name, however it is spaced."""
        wanted = np.frombuffer(_hash(words), "<u8")[0]
        start, stop = self.wholes.searchsorted(wanted), self.wholes.searchsorted(wanted, "right")
        return np.unique(self.whole_rows[start : stop if words else start])

    def having(self, words: list[str]) -> Mask:
        """(P,) whether a place's names hold every word."""
        found = np.ones(self.places, bool)
        for word in words:
            if not is_unspaced(word):
                found &= self._mask(self.rows[keys.equal(self.words, key([word]))])
                continue
            # People leave parts of a name out, so each character only needs one of its two neighbours.
            pairs = [self.rows[keys.starting(self.words, pair)] for pair in _keys(word)[:-1] or _keys(word)]
            for at in range(len(word)):
                found &= self._mask(*pairs[max(at - 1, 0) : at + 1])
        return found

    def beginning(self, word: str) -> Mask:
        """(P,) whether a word of a place's names starts so."""
        start = key([word])
        return self._mask(self.rows[keys.starting(self.words, start)] if len(word) >= SHORTEST_PIECE else [])

    def containing(self, word: str) -> Mask:
        """(P,) for languages that join words: "kirkko" is in "Tuomiokirkko"."""
        inside = np.flatnonzero(np.strings.find(self.words, key([word])) >= 0)
        return self._mask(self.rows.joined(inside) if len(word) > SHORTEST_PIECE else [])

    def misspelt(self, word: str) -> Mask:
        """(P,) whether a word of a place's names is one that this is likeliest a slip for."""
        return self._mask(self.rows.joined(keys.slips(self.words, word)[0]))

    def _mask(self, *rows: Ints | list[int]) -> Mask:
        mask = np.zeros(self.places, bool)
        for some in rows:
            mask[some] = True
        return mask


def _keys(run: str) -> list[bytes]:
    return [run[at : at + 2].encode() for at in range(len(run))] if is_unspaced(run) else [key([run])]


def _hash(words: list[str]) -> bytes:
    telling = words[1:] if words[:1] == ["the"] else words
    return hashlib.blake2b("".join(map(keys.singular, telling)).encode(), digest_size=8).digest()
