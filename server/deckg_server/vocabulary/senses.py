"""The vocabulary's words, as meaning the categories and tags that an OpenStreetMap catalogue would have."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from deckg.pack.keys import is_unspaced, runs
from deckg.pack.phrasebook import MAX_PHRASE_BYTES, Strength
from deckg_server.catalogue.details import osm_labels
from deckg_server.catalogue.taxonomy import OSM_GROUPS, osm_categories
from deckg_server.vocabulary.needs import read_needs, read_translations
from deckg_server.vocabulary.table import Concept, Vocabulary

TELLING = 4  # a word that is part of the names of more senses than this, such as "shop", tells nothing

Strengths = dict[tuple[str, str], int]  # by phrase and sense


def phrases_of(languages: Iterable[str]) -> Strengths:
    """With each language's regional forms: `pt` brings `pt-BR`."""
    vocabulary, found = Vocabulary(), Strengths()
    english, needs = vocabulary.words("en"), everyday_needs()
    wanted, parts = set(languages), defaultdict(set)
    for language in vocabulary.languages:
        if wanted.isdisjoint((language, language.partition("-")[0])):
            continue
        listing = vocabulary.words(language)
        names = {name.lower() for words in listing.values() for name in words.names}
        for concept, words in listing.items():
            # "Sushi restaurant" repeats the terms of "Restaurant", one of which is the name of another kind.
            parent = listing.get(concept.rpartition("/")[0])
            terms = set(words.terms).difference(parent.terms if parent else ())
            # What is known of "barber" holds for its translations: a hairdresser will do.
            for name in english[concept].names[:1] if concept in english else ():
                for sense, strength in needs.get(name.lower(), {}).items():
                    add(found, words.names, sense, strength)
            for sense, ceiling in _senses().get(concept, {}).items():
                add(found, words.names, sense, ceiling)
                if ceiling >= Strength.NEED:
                    add(found, terms - names, sense, Strength.TERM)
                    add(found, terms & names, sense, Strength.BORROWED)
                    for word in (word for name in words.names for word in runs(name)):
                        parts[word].add(sense)
    for phrase, translations in read_translations({language.partition("-")[0] for language in wanted}):
        for sense, strength in needs[phrase].items():
            add(found, translations, sense, strength)
    for word, senses in parts.items():
        if len(senses) <= TELLING and (len(word) > 3 or is_unspaced(word)):
            for sense in senses:
                add(found, [word], sense, Strength.PART)
    return found


def add(found: Strengths, phrases: Iterable[str], sense: str, strength: int) -> None:
    for phrase in (" ".join(runs(phrase)) for phrase in phrases):
        if 1 < len(phrase.encode()) <= MAX_PHRASE_BYTES:
            found[phrase, sense] = max(strength, found.get((phrase, sense), 0))


@cache
def everyday_needs() -> dict[str, dict[str, int]]:
    return read_needs({sense for senses in _senses().values() for sense in senses})


@cache
def _senses() -> dict[str, dict[str, int]]:
    """For each concept, its senses, and how surely its names mean each."""
    return {name: _senses_of(concept) for name, concept in Vocabulary().concepts.items()}


def _senses_of(concept: Concept) -> dict[str, int]:
    if "*" in concept.tags.values():
        return {}
    if labels := osm_labels(concept.tags):  # what sets a mosque or a sushi restaurant apart
        wholly = labels[0].removesuffix(" options")  # an all-vegan place comes a little ahead
        return {f"tag:{labels[0]}": Strength.NEED} | {f"tag:{wholly}": Strength.NAME}
    # A catalogue cannot tell a botanical garden from another garden.
    is_finer = not concept.tags.keys() <= {*OSM_GROUPS, "education", "public_transport", "information"}
    paths = osm_categories({"amenity": concept.tags.get("education", "")} | concept.tags)[:1]
    return {f"category:{path}": Strength.TERM if is_finer else Strength.NAME for path in paths}
