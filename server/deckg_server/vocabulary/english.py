"""The SDK's English table: the vocabulary's words, a list of needs, and a sentence encoder's guesses.

The encoder runs once, here. A device only looks words up, and a city's build needs no network.
"""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable

import numpy as np

from deckg import wire
from deckg.arrays import Floats
from deckg.pack.keys import key, tokens
from deckg.pack.phrasebook import Phrasebook, Strength
from deckg_server.vocabulary.senses import Strengths, add, everyday_needs, phrases_of

LEAST = 0.54  # the similarity from which a guess is kept
WITHIN = 0.05  # of a word's best guess
GUESSES = 4
WEAKEST, STRONGEST = 61, 79  # of a guess

Encode = Callable[[list[str]], Floats]  # n texts give (n, d) unit vectors


def english_table(common: Iterable[str], encode: Encode) -> bytes:
    """A `common` word that means no kind of place is listed too, so that it is not taken for a slip."""
    strengths = listed()
    known = {key(tokens(phrase)) for (phrase, _), strength in strengths.items() if strength >= Strength.TERM}
    others = list({key([word]): word for word in common if key([word]) not in known}.values())
    guesses = _guesses(strengths, others, encode)
    keyed: Strengths = {}
    for (phrase, sense), strength in (*strengths.items(), *guesses.items()):
        pair = key(tokens(phrase)).decode(), sense
        keyed[pair] = max(strength, keyed.get(pair, 0))
    return zlib.compress(wire.encode(Phrasebook.of(keyed)), 9)


def listed() -> Strengths:
    """The vocabulary's English and the needs. A sense that only the needs know is named by its label."""
    strengths = phrases_of(["en"])
    senses = {sense for _, sense in strengths}
    for phrase, met in everyday_needs().items():
        for sense, strength in met.items():
            add(strengths, [phrase], sense, strength)
            if sense not in senses:
                add(strengths, [sense.partition(":")[2].rpartition(">")[2]], sense, Strength.NAME)
    return strengths


def _guesses(strengths: Strengths, words: list[str], encode: Encode) -> Strengths:
    """A word must be like one of a sense's phrases, and like all of them together."""
    sure = defaultdict(list)
    for (phrase, sense), strength in sorted(strengths.items(), key=lambda item: (-item[1], item[0])):
        if strength >= Strength.TERM:
            sure[sense].append(phrase)
    phrases = {
        phrase: i for i, phrase in enumerate(sorted({p for listing in sure.values() for p in listing}))
    }
    vectors, of_phrases = encode(words), encode(list(phrases))
    likeness = vectors @ encode([", ".join(listing[:12]) for listing in sure.values()]).T / 2
    for column, listing in enumerate(sure.values()):
        likeness[:, column] += (vectors @ of_phrases[[phrases[p] for p in listing]].T).max(axis=1) / 2

    senses, guesses = list(sure), Strengths()
    for word, row in zip(words, likeness, strict=True):
        likeliest = np.argsort(-row)[:GUESSES]
        kept = likeliest[row[likeliest] >= max(LEAST, row.max() - WITHIN)]
        scaled = np.interp(row[kept], (LEAST, 0.75), (WEAKEST, STRONGEST))
        found = {(word, senses[column]): int(strength) for column, strength in zip(kept, scaled, strict=True)}
        guesses |= found or {(word, ""): 0}
    return guesses
