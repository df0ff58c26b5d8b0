"""Comparing text that people typed: names, categories and column headings."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Literal

# Accents of the Latin, Greek and Cyrillic scripts. Other scripts' marks are letters in their own right.
_ACCENTS = re.compile("[\u0300-\u036f]")
# Letters that Unicode does not decompose, though people type them without the stroke.
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "’": "'"})
_WORD = re.compile(r"[^\s!-/:-@\[-`{-~\u2010-\u2027]+")
# Marks that writers of Hebrew and Arabic script may leave out, the stroke that stretches a word, and joiners.
_OPTIONAL = re.compile("[\u0591-\u05bd\u05bf-\u05c7\u0610-\u061a\u0640\u064b-\u065f\u0670\u200b-\u200f]")
# Letters that keyboards and habits exchange, hiragana for katakana, and other scripts' punctuation.
_VARIANTS = str.maketrans("أإآٱىیئکةۀؤ", "اااايييكههو") | {
    code: code + 0x60 for code in range(0x3041, 0x3097)
}
_VARIANTS |= dict.fromkeys(map(ord, "·・、。「」『』【】《》〈〉«»،؛؟־¿¡।"), ord(" "))
_PIECE = 500  # characters
_CONTROLS = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x1f\x7f-\x9f\ufeff\ud800-\udfff]")


def normalised(form: Literal["NFC", "NFKC", "NFKD"], text: str) -> str:
    """A long text goes in pieces, because Python takes quadratic time to sort a pile of accents."""
    if len(text) <= _PIECE:
        return unicodedata.normalize(form, text)
    return "".join(unicodedata.normalize(form, text[at : at + _PIECE]) for at in range(0, len(text), _PIECE))


def fold(text: str) -> str:
    """`text` with case and accents folded, so that "CAFÉ" equals "cafe"."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", normalised("NFKD", text).casefold())
    return normalised("NFC", bare).translate(_PLAIN)


def words(text: str) -> list[str]:
    """The folded words of `text`; punctuation and underscores separate them."""
    return _WORD.findall(fold(text).replace("'", ""))


def loose_words(text: str) -> list[str]:
    """`words`, with more folded away. For comparing only: stored ids and keys are made from `words`."""
    return words(text if text.isascii() else _OPTIONAL.sub("", fold(text)).translate(_VARIANTS))


def tidy(text: str) -> str:
    """`text` on one line, with composed accents and nothing that a terminal would obey."""
    if not text.isprintable():
        text = " ".join(_CONTROLS.sub(" ", text).split())
    return normalised("NFC", text.strip())


def stems(text: str) -> list[str]:
    """The words of an English label, without plural endings and "and"."""
    return [
        word[:-3] + "y" if word.endswith("ies") else word.removesuffix("s")
        for word in words(text)
        if word != "and"
    ]


def word_set(listing: str) -> frozenset[str]:
    return frozenset(listing.split())


def phrase_set(listing: str) -> frozenset[str]:
    """A vocabulary for `phrases`, from a listing such as "museum art_gallery"."""
    return frozenset(" ".join(stems(entry)) for entry in listing.split())


def phrases(label: list[str]) -> Iterator[str]:
    """Every run of up to three of a label's stems. English names the kind last ("wine bar", "bar stool
    shop"), so runs that end later come first, and among those the longest."""
    for end in range(len(label), 0, -1):
        for start in range(max(0, end - 3), end):
            yield " ".join(label[start:end])
