"""Words as keys of one width in a sorted array, which a device can search where it is mapped."""

import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from deckg.arrays import Array, Ints, Mask
from deckg.text import loose_words

WIDTH = 24  # bytes
KEY = f"S{WIDTH}"
_LEADING = 0xC0  # UTF-8 starts a longer character with such a byte, which says little more than its script

# Scripts whose writers leave spaces out: Thai, Lao, Burmese, Khmer, kana, Chinese characters and Hangul.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_RUN = re.compile(f"[{_UNSPACED}]+|[^{_UNSPACED}]+")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_AMERICAN = {"theatre": "theater", "centre": "center", "harbour": "harbor", "tyre": "tire"}
_ARTICLES = frozenset({"a", "an", "the", "my", "our", "your", "some"})


def is_unspaced(word: str) -> bool:
    return not word.isascii() and _IS_UNSPACED.match(word) is not None


def runs(text: str) -> list[str]:
    """The folded words of `text`, in which a stretch of a script without spaces is one word."""
    found = loose_words(text)
    return found if text.isascii() else [run for word in found for run in _RUN.findall(word)]


def tokens(text: str) -> list[str]:
    """What phrases are made of: words other than articles, and single characters of unspaced scripts."""
    return tokens_of(runs(text))


def tokens_of(words: list[str]) -> list[str]:
    """The `tokens` of a text that is cut into `runs` already."""
    found = [token for run in words for token in (run if is_unspaced(run) else [run])]
    return [token for token in found if token not in _ARTICLES] or found


def singular(word: str) -> str:
    """By English rules. Other languages lose nothing, as both sides of a comparison go through it."""
    if len(word) < 4 or word[-1] != "s" or word[-2] == "s" or word == "glasses":
        return word[:-2] + "y" if len(word) > 4 and word.endswith("ie") else word
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    return word[:-2] if word.endswith(("ches", "shes", "sses", "xes")) else word[:-1]


def key(phrase: Iterable[str]) -> bytes:
    """Without spaces, so that "book shops" and "bookshop" agree. A long phrase ends in its checksum."""
    whole = "".join([_AMERICAN.get(word, word) for word in map(singular, phrase)]).encode()
    if len(whole) <= WIDTH:
        return whole
    return b"%s%08x" % (whole[: WIDTH - 8].decode(errors="ignore").encode(), zlib.crc32(whole))


@dataclass(frozen=True, eq=False)
class KeyList:
    """Distinct keys. Each is known by its number, which is its position."""

    keys: Array  # (n,) ascending
    letters: Array  # (n,) the `_letters` of each, which rule most keys out at a glance

    @classmethod
    def of(cls, keys: Array) -> tuple["KeyList", Ints]:
        """The list, and the number of each of `keys` in it."""
        distinct, numbers = np.unique(keys, return_inverse=True)
        letters = np.zeros(len(distinct), np.uint32)
        for column in distinct.view(np.uint8).reshape(-1, WIDTH).T:
            letters |= ((column > 0) & (column < _LEADING)).astype(np.uint32) << column % 32
        return cls(distinct, letters), numbers

    def __getitem__(self, number: int) -> str:
        return bytes(self.keys.item(number)).decode(errors="ignore")

    def find(self, wanted: bytes) -> int | None:
        number = int(self.keys.searchsorted(wanted))
        return number if number < len(self.keys) and self.keys.item(number) == wanted else None

    def starting(self, start: bytes) -> slice:
        end = start[: WIDTH - 1] + b"\xff"  # a byte that UTF-8 never has
        return slice(int(self.keys.searchsorted(start)), int(self.keys.searchsorted(end)))

    def containing(self, piece: bytes) -> Ints:
        letters = _letters(piece)
        possible: Ints = (self.letters & letters == letters).nonzero()[0]
        return possible.compress(np.strings.find(self.keys.take(possible), piece) >= 0)

    def slips(self, word: str, allowed: Mask | None = None) -> tuple[list[int], int]:
        """The other keys that `word` is likeliest a slip for, and how many letters are wrong.

        One may be, or two in a long word. Swapping two counts as one. Only `allowed` keys count.
        """
        word = singular(word)
        most = 0 if len(word) < 4 or word.isdigit() else 1 if len(word) < 9 else 2
        if not most:
            return [], 0
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        # A wrong letter takes its own bits out of the word, and puts as many others in.
        letters, spare = _letters(word.encode()), 2 * most * max(len(max(word).encode()) - 1, 1)
        near: list[int] = []
        # People seldom get the first letter wrong, other than by swapping it or by typing one before it.
        for start in dict.fromkeys((word[0], word[1:3], word[1::-1])):
            stretch = self.starting(start.encode())
            is_near = np.bitwise_count(self.letters[stretch] ^ letters) <= spare
            near += (
                (is_near if allowed is None else is_near & allowed[stretch]).nonzero()[0] + stretch.start
            ).tolist()
        options = [option.decode(errors="ignore") for option in self.keys.take(near).tolist()]
        found = process.extract(word, options, scorer=OSA.distance, score_cutoff=most, limit=32)
        fewest = min((int(wrong) for _, wrong, _ in found if wrong), default=most)
        return [near[at] for _, wrong, at in found if wrong == fewest], fewest


def _letters(key: bytes) -> int:
    """Which bytes a key has, as 32 bits. Each English letter has a bit to itself."""
    return sum({1 << byte % 32 for byte in key if byte < _LEADING})
