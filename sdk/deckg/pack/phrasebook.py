"""What people call kinds of place and tags. A pack has the words of its city's languages."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from deckg.arrays import Ints, expect, expect_below
from deckg.pack.texts import Texts

MAX_PHRASES = 500_000
MAX_SENSES = 20_000
MAX_PHRASE_BYTES = 400


class Strength:
    """How surely a phrase means a sense, in hundredths. A sentence encoder's guesses lie below a term.

    These are plain numbers, since numpy widens an array of bytes to compare it with a member of an enum.
    """

    NAME = 100  # "café"
    NEED = 98  # "coffee"
    KINDRED = 88  # "coffee" for a bakery, or "bar" for a wine bar
    TERM = 80  # "espresso"
    PART = 70  # "wine" for a wine bar
    BORROWED = 60  # "restaurant" for fast food: a term that first of all means something else


@dataclass(frozen=True, eq=False)
class Phrasebook:
    """N phrases, each with one of the things that it means."""

    senses: Texts  # written as attributes are: "category:Food > Café", "tag:Sushi"; "" for nothing
    phrases: Texts  # (N,)
    meanings: Ints  # (N,) the sense of each
    strengths: Ints  # (N,)

    @classmethod
    def of(cls, strengths: Mapping[tuple[str, str], int]) -> "Phrasebook":
        """From the strength of each pair of a phrase and a sense."""
        pairs = sorted(strengths)
        senses = {sense: i for i, sense in enumerate(sorted({sense for _, sense in pairs}))}
        return cls(
            Texts.of(senses),
            Texts.of(phrase for phrase, _ in pairs),
            np.array([senses[sense] for _, sense in pairs], np.uint16),
            np.array([strengths[pair] for pair in pairs], np.uint8),
        )

    def check(self) -> None:
        """Of words that came from outside."""
        if len(self.phrases) > MAX_PHRASES or len(self.senses) > MAX_SENSES:
            raise ValueError(f"it has over {MAX_PHRASES:,} phrases, or over {MAX_SENSES:,} senses for them")
        for texts in (self.senses, self.phrases):
            texts.check(MAX_PHRASE_BYTES)
        expect("meanings", self.meanings, np.uint16, len(self.phrases))
        expect("strengths", self.strengths, np.uint8, len(self.phrases))
        expect_below("meanings", self.meanings, len(self.senses))
        expect_below("strengths", self.strengths, Strength.NAME + 1)
