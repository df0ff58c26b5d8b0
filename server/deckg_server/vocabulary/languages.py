"""A city's languages, and their words for its pack."""

from collections.abc import Iterable
from functools import cache

from babel.languages import get_official_languages

from deckg.errors import InputError
from deckg.pack.keys import is_unspaced
from deckg.pack.phrasebook import Phrasebook
from deckg_server.catalogue import Places
from deckg_server.vocabulary.senses import phrases_of
from deckg_server.vocabulary.table import Vocabulary

MAX_LANGUAGES = 12
MAX_FOUND = 4  # from names, and as many from the country
SAMPLE = 4_000  # places
LEAST_SHARE = 0.02  # of places, whose names or labels must have a language's word for a kind
LEAST_PLACES = 3


def city_phrasebook(languages: Iterable[str]) -> Phrasebook | None:
    """English is left out, since the SDK has it."""
    others = set(languages) - {"en"}
    return Phrasebook.of(phrases_of(others)) if others else None


def check_languages(languages: tuple[str, ...]) -> None:
    known = Vocabulary().languages
    if unknown := [language for language in languages if language not in known]:
        raise InputError(f"the vocabulary has no language {unknown[0][:40]!r}; it has {', '.join(known)}")
    if len(languages) > MAX_LANGUAGES:
        raise InputError(f"a pack takes at most {MAX_LANGUAGES} languages")


def find_languages(places: Places, country: str) -> list[str]:
    """Those that are official in the country, and those that the places' names and labels are in."""
    official = get_official_languages(country, de_facto=True)
    codes = dict.fromkeys(code.partition("_")[0] for code in official)
    found = [code for code in codes if code in _kind_names()][:MAX_FOUND]

    step = max(1, len(places) // SAMPLE)
    texts = [
        _words(f"{name} {kind}")
        for name, kind in zip(places.names[::step], places.categories[::step], strict=True)
    ]
    least, english = max(LEAST_PLACES, LEAST_SHARE * len(texts)), _kind_names()["en"]
    explained = english.union(*(_kind_names()[language] for language in found))
    for _ in range(MAX_FOUND):
        texts = [rest for words in texts if (rest := words - explained)]
        present = set().union(*texts)
        shared = {language: names & present for language, names in _kind_names().items()}
        # One word that many places share, such as "pizzeria", proves nothing.
        counts = {
            language: sum(not names.isdisjoint(words) for words in texts)
            for language, names in shared.items()
            if len(names) >= LEAST_PLACES
        }
        if max(counts.values(), default=0) < least:
            break
        found.append(max(counts, key=counts.__getitem__))
        explained = _kind_names()[found[-1]]
    return [language for language in found if language != "en"]


def _words(text: str) -> set[str]:
    """Where words are not spaced, the kind tends to come last."""
    words = set(text.lower().split())
    return words | {word[-length:] for word in filter(is_unspaced, words) for length in (2, 3, 4)}


@cache
def _kind_names() -> dict[str, set[str]]:
    """By language, its names for kinds that are one word. For English, all the words that it uses."""
    vocabulary, names = Vocabulary(), dict[str, set[str]]()
    for language in vocabulary.languages:
        listing, base = vocabulary.words(language).values(), language.partition("-")[0]
        found = {name.lower() for words in listing for name in words.names if len(name.encode()) > 3}
        if base == "en":
            found = {word for words in listing for text in words.names + words.terms for word in _words(text)}
            found |= {f"{word}s" for word in found}
        names.setdefault(base, set()).update(name for name in found if " " not in name)
    return names
