"""Which of a catalogue's categories and tags a phrase means.

Phrases come from three sources: the SDK's English table, the pack's words, and the catalogue's own labels.
The first two mean *senses*, which are OpenStreetMap's kinds and tags. Each of the catalogue's labels is
linked to the senses that it names, so that "coffee" also finds a "Coffee Shop" or a "咖啡厅".

english.words is made by `deckg-server english`, partly from the iD editor's tagging schema (© iD
Contributors, see english.LICENSE). Its phrases are keys already.
"""

import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.resources import files
from itertools import combinations

import numpy as np

from deckg import wire
from deckg.arrays import Array, Ints, Mask, offsets_of
from deckg.pack.keys import KEY, KeyList, is_unspaced, key, tokens
from deckg.pack.phrasebook import Phrasebook, Strength
from deckg.pack.texts import Texts

ENGLISH = files("deckg.search") / "english.words"
MAX_LABEL = 8  # tokens at the end of a label that are searched
MAX_MEANINGS = 200  # of one phrase
ALIKE = 95  # the strength of part of a label: "Thai" in "Thai restaurant", or "Tea" in "Coffee & Tea"
FURTHER = 92  # of a tag that is a further category: a hotel that is also a museum comes after the museums

_ALTERNATIVES = re.compile(r"[/,&()]| and | or ")


@dataclass(frozen=True)
class Meaning:
    senses: dict[str, int]  # with strengths; also those that no place of this city has
    attributes: dict[int, int]

    @cached_property
    def strength(self) -> int:
        return max(self.senses.values(), default=0)

    @property
    def surest(self) -> list[int]:
        """The attributes that it means above all, the surest first."""
        strengths = self.attributes
        least = max(strengths.values(), default=0) - (Strength.NAME - Strength.NEED)
        return sorted((a for a in strengths if strengths[a] >= least), key=lambda a: -strengths[a])


@dataclass(frozen=True, eq=False)
class Lexicon:
    phrases: KeyList
    entry_offsets: Ints  # by phrase
    entries: Ints  # (N, 2) how surely the phrase means a sense, and the sense; the surest last
    is_term: Mask  # by phrase: whether it is at least a term for something
    senses: Texts
    link_offsets: Ints  # by sense
    links: Ints  # (L, 2) an attribute, and how surely it is the sense

    @classmethod
    def of(cls, labels: dict[int, str], words: Phrasebook | None) -> "Lexicon":
        """`labels` has the attributes that are categories, at any level, or tags."""
        english = wire.decode(zlib.decompress(ENGLISH.read_bytes()), Phrasebook)
        tables = [(english, np.array(english.phrases.data.tobytes().split(b"\0")[:-1], KEY))]
        if words:
            tables.append((words, np.array([key(tokens(phrase)) for phrase in words.phrases], KEY)))
        general = cls._joined(tables)
        known = set(general.senses)
        own = Phrasebook.of(
            {
                (phrase, label): s
                for label in labels.values()
                for phrase, s in general._own_phrases(label, known)
            }
        )
        whole = cls._joined([*tables, (own, np.array([key(p.split()) for p in own.phrases], KEY))])

        numbers, links = {sense: i for i, sense in enumerate(whole.senses)}, []
        kinds = {_last_level(label) for label in (*known, *labels.values()) if label.startswith("category:")}
        tops = {label.partition(" > ")[0] for label in labels.values() if " > " in label}
        for attribute, label in labels.items():
            is_further = label.startswith("tag:") and label not in known and _last_level(label) in kinds
            named = general._named_by(label, known, label in tops) | {label: Strength.NAME}
            share = FURTHER if is_further else 100
            links += [(numbers[s], attribute, named[s] * share // 100) for s in named if s in numbers]
        table = np.array(sorted(links), np.int32).reshape(-1, 3)
        return replace(whole, link_offsets=offsets_of(table[:, 0], len(numbers)), links=table[:, 1:].copy())

    @classmethod
    def _joined(cls, tables: list[tuple[Phrasebook, Array]]) -> "Lexicon":
        numbers: dict[str, int] = {}
        meanings = [
            np.array([numbers.setdefault(s, len(numbers)) for s in words.senses], np.int32)[words.meanings]
            for words, _ in tables
        ]
        phrases, owners = KeyList.of(np.concatenate([keys for _, keys in tables]))
        senses, strengths = np.concatenate(meanings), np.concatenate([words.strengths for words, _ in tables])
        order = np.lexsort([senses, strengths, owners])
        offsets, entries = (
            offsets_of(owners[order], len(phrases.keys)),
            np.column_stack([strengths, senses])[order],
        )
        unlinked = np.zeros(len(numbers) + 1, np.int32), np.zeros((0, 2), np.int32)
        is_term = entries[offsets[1:] - 1, 0] >= Strength.TERM
        return cls(phrases, offsets, entries, is_term, Texts.of(numbers), *unlinked)

    def strength(self, phrase: bytes) -> int:
        """That of its surest meaning; 0 for a common word that has none, and -1 for an unknown one."""
        number = self.phrases.find(phrase)
        return -1 if number is None else self.entries.item(self.entry_offsets.item(number + 1) - 1, 0)

    def meaning(self, phrase: bytes) -> Meaning:
        senses: dict[str, int] = {}
        attributes: dict[int, int] = {}
        if (number := self.phrases.find(phrase)) is not None:
            for strength, sense in _overruled(_run(self.entries, self.entry_offsets, number)[-MAX_MEANINGS:]):
                if strength:
                    senses[self.senses[sense]] = strength
                for attribute, link in _run(self.links, self.link_offsets, sense):
                    attributes[attribute] = max(attributes.get(attribute, 0), strength * link // 100)
        return Meaning(senses, attributes)

    def _own_phrases(self, label: str, known: set[str]) -> Iterator[tuple[str, int]]:
        """The last level of a label, each of its alternatives, and each run of their words, weakest first."""
        last = _last_level(label)
        is_one_name = self.strength(key(tokens(last))) == Strength.NAME  # "Bed and breakfast"
        found = [(" ".join(tokens(last)), Strength.NAME)]
        for alternative in [last] if is_one_name else _ALTERNATIVES.split(last):
            words = tokens(alternative)[-MAX_LABEL:]
            for start, end in combinations(range(len(words) + 1), 2):
                if end - start > 1 or not is_unspaced(words[start]):
                    strength = Strength.PART if end < len(words) else Strength.KINDRED if start else ALIKE
                    found.append((" ".join(words[start:end]), strength))
        # "Shop > Car" has a name in the vocabulary, and "car" alone says less than that.
        ceiling = Strength.KINDRED if label in known else Strength.NAME
        return ((phrase, min(s, ceiling)) for phrase, s in sorted(found, key=lambda pair: pair[1]) if phrase)

    def _named_by(self, label: str, known: set[str], is_top: bool) -> dict[str, int]:
        """The senses that a label stands for. English names the kind last, and tags before it."""
        named: dict[str, int] = {}
        for phrase, share in () if _is_kind(label, known) else self._own_phrases(label, known):
            senses = self.meaning(key(phrase.split())).senses
            surest = max(senses.values(), default=0)
            for sense in (sense for sense in senses if senses[sense] == surest):
                is_tag = sense.startswith("tag:")
                if surest == Strength.NAME and (is_tag or share > Strength.PART):
                    named[sense] = max(share, ALIKE) if is_tag else share
                # A whole label may be only a need, as "Noodles" is, or a foreign term. "Food" at the
                # top of a tree is a need too, yet not all that is below it is a restaurant.
                elif (
                    share == Strength.NAME
                    and not is_top
                    and surest >= (Strength.NEED if phrase.isascii() else Strength.TERM)
                ):
                    named[sense] = Strength.KINDRED
        return {sense: s for sense, s in named.items() if not (label in known and sense.startswith("tag:"))}


def _run(pairs: Ints, offsets: Ints, number: int) -> list[tuple[int, int]]:
    return list(pairs[offsets.item(number) : offsets.item(number + 1)].tolist())


def _overruled(entries: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """A phrase that surely means something hardly means what it is only a term for: a mosque is no church.

    The entries are pairs of a strength and a sense, the surest last.
    """
    if not entries or entries[-1][0] < Strength.NEED:
        return entries
    return [(min(s, Strength.BORROWED) if s <= Strength.TERM else s, sense) for s, sense in entries]


def _is_kind(label: str, senses: set[str]) -> bool:
    return label in senses and label.startswith("category:")


def _last_level(label: str) -> str:
    return label.partition(":")[2].rpartition(">")[2].strip()[-200:]
