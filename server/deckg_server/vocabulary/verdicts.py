"""The table with which a device judges labels (`deckg.pack.kinds`), from the vocabulary.

Translators' terms are loose, and a word of one language may be another's too. So each language first votes
on its own words, and then the languages are held against each other.
"""

import io
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from deckg.pack import english
from deckg.pack.kinds import MAX_ROOT, Role, Sensitivity, table_keys
from deckg.text import stems
from deckg_server.vocabulary.table import Vocabulary, Words

# Concepts are named by how their ids begin. The first three lists overrule the English lists of the SDK.
# Words for a home are in many other labels, such as "Casa de cambio", so they count only alone.
_HOMES = """
    building/house building/detached building/semidetached_house building/terrace building/bungalow
    building/static_caravan building/residential building/apartments landuse/residential"""
_HARMLESS = """
    shop/charity tourism/apartment leisure/adult_gaming_centre leisure/garden/residential
    amenity/veterinary_pharmacy"""
_VAGUE = """
    amenity building office club craft place landuse man_made shop/yes office/yes office/company office/ngo
    office/association office/foundation office/quango office/administrative office/government
    office/consulting amenity/community_centre amenity/shelter amenity/studio building/commercial
    building/office building/public building/civic building/service historic/building landuse/commercial
    historic/wayside_shrine police/checkpoint"""
# Languages that write a compound as one word, and those that write no spaces, with the shortest safe root.
_SHORTEST_ROOT = dict.fromkeys(("af", "da", "de", "et", "fi", "hu", "is", "nb", "nl", "nn", "no", "sv"), 6)
_SHORTEST_ROOT |= {"th": 4, **dict.fromkeys(("gan", "ja", "ko", "yue", "zh"), 2)}
# Greek and Latin roots that many languages share, in compounds that no list has.
_SHARED_ROOTS = "fysio physio fisiot terapeut therapeut osteopa psycho psychia psyko psykia psico gynek gynak"
_NAME_VOTES = 3  # a term has one
_GENERAL = 5  # a term of this many kinds, such as "service", names none


@dataclass
class _Usage:
    """How one language uses its words for the kinds that have one verdict."""

    labels: Counter[str] = field(default_factory=Counter)  # votes for whole names and terms
    names: set[str] = field(default_factory=set)
    words: Counter[str] = field(default_factory=Counter)  # how many kinds have the word anywhere
    name_words: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, kinds: Iterable[Words]) -> "_Usage":
        usage = cls()
        for kind in kinds:
            names, terms = _keys(kind.names), _keys(kind.terms)
            usage.labels.update(dict.fromkeys(terms, 1) | dict.fromkeys(names, _NAME_VOTES))
            usage.names |= names
            usage.words.update(_words_in(names | terms))
            usage.name_words |= _words_in(names)
        return usage


def verdict_table(vocabulary: Vocabulary, languages: Iterable[str] | None = None) -> bytes:
    judged = _judged_concepts(vocabulary)
    by_language: dict[str, list[tuple[str, Words]]] = defaultdict(list)
    for language in languages or vocabulary.languages:
        by_language[language.partition("-")[0]] += vocabulary.words(language).items()
    by_language["en"] += [  # OpenStreetMap's own values are labels too
        (name, Words([value], []))
        for name, concept in vocabulary.concepts.items()
        if concept.is_kind and len(concept.tags) == 1 and judged[name] == Sensitivity.ORDINARY
        for value in concept.tags.values()
    ]
    found = {language: _roles(language, words, judged) for language, words in by_language.items()}
    roles = _reconciled(found, _english_words(by_language["en"]))
    keys = np.unique(np.concatenate([table_keys(role, texts) for role, texts in roles.items()]))
    np.save(file := io.BytesIO(), keys)
    return file.getvalue()


def _judged_concepts(vocabulary: Vocabulary) -> dict[str, Sensitivity]:
    names, judged = vocabulary.words("en"), {}
    for name, concept in vocabulary.concepts.items():
        labels = [*name.split("/"), *(names[name].names[:1] if name in names else ())]
        if name in _VAGUE.split():
            judged[name] = Sensitivity.UNKNOWN
        elif name in _HARMLESS.split():
            judged[name] = Sensitivity.ORDINARY
        elif not concept.is_kind:
            if name.startswith(("cuisine=", "sport=", "healthcare:speciality=")):
                judged[name] = Sensitivity.SENSITIVE if name.startswith("health") else Sensitivity.ORDINARY
        elif _is_home(name) or any(english.is_sensitive(stems(label)) for label in labels):
            judged[name] = Sensitivity.SENSITIVE
        else:
            judged[name] = Sensitivity.ORDINARY
    return judged


def _roles(
    language: str, words: list[tuple[str, Words]], judged: Mapping[str, Sensitivity]
) -> dict[Role, set[str]]:
    def usage(*verdicts: Sensitivity, home: bool = False) -> _Usage:
        return _Usage.of(w for name, w in words if judged.get(name) in verdicts and _is_home(name) == home)

    sensitive, homes = usage(Sensitivity.SENSITIVE), usage(Sensitivity.SENSITIVE, home=True)
    ordinary, vague = usage(Sensitivity.ORDINARY), usage(Sensitivity.UNKNOWN)
    others = usage(Sensitivity.ORDINARY, Sensitivity.UNKNOWN)
    private = sensitive.labels + homes.labels

    labels = {label for label, votes in private.items() if votes > others.labels[label]}
    labels -= others.names - sensitive.names - homes.names
    # A word tells if it is a label itself or recurs, and other kinds have no use for it.
    telling = {
        word
        for word, kinds in sensitive.words.items()
        if (word in labels or kinds > 2)
        and kinds > (4 if word in others.name_words else 1) * others.words[word]
        and word not in homes.names
    }
    telling |= {label for label in sensitive.names & labels if " " in label}
    harmless = {
        label
        for label, votes in ordinary.labels.items()
        if (label in ordinary.names or (votes < _GENERAL and label not in vague.labels))
        and label not in labels
        and (label in ordinary.names or (label not in private and telling.isdisjoint(label.split())))
    } - vague.names
    if language == "en":
        endings = {label for label in ordinary.names - labels - vague.names if label not in english.VAGUE}
        return {
            Role.SENSITIVE_LABEL: labels - english.VAGUE - english.ORDINARY - english.NEUTRAL,
            Role.ORDINARY_LABEL: harmless - english.VAGUE,
            Role.ORDINARY_ENDING: endings,
        }
    roots = set()
    if shortest := _SHORTEST_ROOT.get(language):
        roots = _roots(telling, shortest, sensitive, others)
        harmless = {label for label in harmless if label in ordinary.names or not _has_any(label, roots)}
    return {
        Role.SENSITIVE_LABEL: labels,
        Role.SENSITIVE_WORDS: {text for text in telling if len(text) >= (4 if text.isascii() else 2)},
        Role.SENSITIVE_ROOT: roots,
        Role.ORDINARY_LABEL: harmless,
    }


def _roots(telling: set[str], shortest: int, sensitive: _Usage, others: _Usage) -> set[str]:
    """Telling words that other kinds' words hardly contain. One that many compounds share may be shorter."""
    ours, theirs = " ".join(sensitive.words), " ".join(others.words)
    return {
        word
        for word in telling
        if (min(4, shortest) if ours.count(word) > 4 else shortest) <= len(word) <= MAX_ROOT
        and " " not in word
        and (shortest > 4 or not word.isascii())
        and ours.count(word) > 2 * theirs.count(word)
    }


def _reconciled(found: dict[str, dict[Role, set[str]]], english_words: set[str]) -> dict[Role, set[str]]:
    """English words keep their English meaning. A word on which other languages differ is sensitive if most
    of them say so, and otherwise unknown, so that the operator decides."""
    own = found.pop("en")
    votes = {role: Counter(text for roles in found.values() for text in roles.get(role, ())) for role in Role}
    ordinary, sensitive = (
        votes[Role.ORDINARY_LABEL],
        votes[Role.SENSITIVE_LABEL] | votes[Role.SENSITIVE_WORDS],
    )
    roles = {}
    for role, counts in votes.items():
        if role == Role.ORDINARY_LABEL:
            kept = {text for text in counts if 4 * sensitive[text] < ordinary[text]}
        else:
            kept = {text for text in counts if sensitive[text] > ordinary[text]}
        foreign = {t for t in kept if not english_words.issuperset(t.split()) and not t.isdigit()}
        roles[role] = foreign | own.get(role, set())
    harmless = " ".join(word for word in english_words if not english.is_sensitive([word]))
    roles[Role.SENSITIVE_ROOT] = {root for root in roles[Role.SENSITIVE_ROOT] if root not in harmless}
    roles[Role.SENSITIVE_ROOT] |= set(_SHARED_ROOTS.split())
    return roles


def _english_words(words: list[tuple[str, Words]]) -> set[str]:
    listed = english.ORDINARY | english.VAGUE | english.NEUTRAL
    return _words_in(listed.union(*(_keys(kind.names + kind.terms) for _, kind in words)))


def _is_home(concept: str) -> bool:
    return any(f"{concept}/".startswith(f"{home}/") for home in _HOMES.split())


def _has_any(label: str, roots: set[str]) -> bool:
    return any(root in label for root in roots)


def _keys(texts: list[str]) -> set[str]:
    return {" ".join(stems(text)) for text in texts} - {""}


def _words_in(labels: Iterable[str]) -> set[str]:
    return {word for label in labels for word in label.split()}
