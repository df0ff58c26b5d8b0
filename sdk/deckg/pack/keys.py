"""Words as keys of one width in a sorted array, which a device can search where it is mapped."""

import re
import zlib
from collections.abc import Iterable

import numpy as np

from deckg.arrays import Array, Ints
from deckg.text import loose_words

WIDTH = 24  # bytes
KEY = f"S{WIDTH}"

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
    found = [token for run in runs(text) for token in (run if is_unspaced(run) else [run])]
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
    whole = "".join(_AMERICAN.get(word, word) for word in map(singular, phrase)).encode()
    if len(whole) <= WIDTH:
        return whole
    return b"%s%08x" % (whole[: WIDTH - 8].decode(errors="ignore").encode(), zlib.crc32(whole))


def equal(keys: Array, wanted: bytes) -> slice:
    return slice(int(keys.searchsorted(wanted)), int(keys.searchsorted(wanted, "right")))


def starting(keys: Array, start: bytes) -> slice:
    return slice(int(keys.searchsorted(start)), int(keys.searchsorted(start[: WIDTH - 1] + b"\xff", "right")))


def slips(keys: Array, word: str, allowed: Array | None = None) -> tuple[Ints, int]:
    """The positions of the keys that `word` is likeliest a slip for, and how many letters are wrong.

    One may be, or two in a long word. Swapping two counts as one. Only `allowed` keys count.
    """
    word = singular(word)
    most = 0 if len(word) < 4 or word.isdigit() else 1 if len(word) < 9 else 2
    if not most:
        return np.zeros(0, np.int64), 0
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    size, letter = len(word.encode()), len(word[0].encode())
    # People seldom get the first letter wrong, other than by swapping it or by typing one before it.
    stretches = (starting(keys, start.encode()) for start in dict.fromkeys((word[0], word[1:3], word[1::-1])))
    near = np.concatenate(
        [
            np.flatnonzero(abs(np.strings.str_len(keys[stretch]) - size) <= most * letter) + stretch.start
            for stretch in stretches
        ]
    )
    near = near if allowed is None else near[allowed[near]]
    options = [option.decode(errors="ignore") for option in keys[near].tolist()]
    found = process.extract(word, options, scorer=OSA.distance, score_cutoff=most, limit=32)
    fewest = int(found[0][1]) if found else 0
    return near[[at for _, wrong, at in found if wrong == fewest]], fewest
