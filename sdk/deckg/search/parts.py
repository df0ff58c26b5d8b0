"""Cut a request into its parts: "cheap vegan lunhc" has a common word, a tag, and a need with a slip."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from deckg.arrays import Ints
from deckg.errors import InputError
from deckg.pack.keys import is_unspaced, key, runs, tokens_of
from deckg.pack.lists import union
from deckg.pack.name_index import NameIndex
from deckg.pack.phrasebook import Strength
from deckg.search.lexicon import Lexicon, Meaning
from deckg.text import word_set

MAX_WORDS = 32
MAX_CHARACTERS = 300
LONGEST_PHRASE = 10  # tokens
SHORTEST_ROOT = 4  # letters of a word that is known inside a longer one
LONGEST_ENDING = 3  # letters after it
SHORTEST_STEM = 6  # letters of a name that is inflected

_LINKS = word_set("with for that which where in at on to of from having serving selling")
_NEGATIONS = word_set("no not without except avoid")
_BESIDE = word_set("near nearby beside by around opposite after before")
_FILLER = word_set("""
    and or but i im id ive me we us you it its is are am be was do does did can could would should will want
    wanna need like looking look find get go going grab have has got take give make try see visit recommend
    suggest please somewhere something anywhere anything someone any place places spot spots venue joint area
    what whats wheres how there here this these some good great best nice new top decent really very just
    lets let now today tonight tomorrow open close closest nearest next town city options option serves sells
    up out""")
_SILENT = _LINKS | _NEGATIONS | _BESIDE | _FILLER
_ASKING = (("show", ["me"]), ("show", ["us"]), ("directions", ["to"]))


@dataclass(frozen=True, eq=False)
class RequestPart:
    typed: str  # folded
    words: list[str]  # as they were understood
    meaning: Meaning
    named: Ints  # the rows whose names hold the words, ascending
    is_common: bool  # a word of the language, and so less likely to be a name
    is_exact: bool = True  # whether `named` is by whole words
    is_bound: bool = False  # half of a compound word, so that it cannot be left out
    clause: int = 0  # "hotel with sauna" has two
    after: str = ""  # "not", "near" or "or", if such a word comes before it

    @property
    def is_sure(self) -> bool:
        return self.meaning.strength >= Strength.KINDRED


@dataclass(frozen=True, eq=False)
class Wording:
    """A request, cut into parts."""

    typed: list[str]  # its folded words
    parts: list[RequestPart]
    kinds: list[RequestPart]  # the parts that surely mean a kind or a tag
    others: list[RequestPart]

    @classmethod
    def of(cls, names: NameIndex, lexicon: Lexicon, text: str) -> "Wording":
        if not text.strip() or len(text) > MAX_CHARACTERS or len(typed := runs(text)) > MAX_WORDS:
            raise InputError(f"a request takes from 1 to {MAX_WORDS} words, and {MAX_CHARACTERS} characters")
        parts = _parts(names, lexicon, typed)
        return cls(typed, parts, [p for p in parts if p.is_sure], [p for p in parts if not p.is_sure])

    @property
    def understood(self) -> list[str]:
        """Its words with slips corrected, and without those that say nothing."""
        return [word for part in self.parts for word in part.words]


def _parts(names: NameIndex, lexicon: Lexicon, typed: list[str]) -> list[RequestPart]:
    phrases = list(_phrases(lexicon, tokens_of(typed)))
    if all(words[0] in _SILENT and len(words) == 1 for words in phrases):  # it can only be a name
        return [RequestPart(word, [word], Meaning({}, {}), names.having([word]), True) for (word,) in phrases]
    parts: list[RequestPart] = []
    clause, after = 0, ""
    for words, following in zip(phrases, [*phrases[1:], []], strict=True):
        if (word := " ".join(words)) not in _SILENT and (word, following) not in _ASKING:
            parts += [_placed(part, clause, after) for part in _read(names, lexicon, words)]
            after = after if after == "near" else ""
        elif word in _NEGATIONS:
            after = "not"
        elif word == "or" and parts:
            after = parts[-1].after or "or"
        elif word in _BESIDE or (word in ("next", "close") and following == ["to"]):
            after = "near" if parts else ""
        elif word in _LINKS:
            clause, after = clause + 1, "" if word in ("with", "for") else after
    return parts


def _placed(part: RequestPart, clause: int, after: str) -> RequestPart:
    if after == "not" and len(part.named) and not part.is_sure:
        part = replace(part, meaning=Meaning({}, {}))  # to leave a chain out is not to leave its kind out
    return replace(part, clause=clause, after=after) if clause or after else part


def _phrases(lexicon: Lexicon, tokens: list[str]) -> Iterator[list[str]]:
    """From left to right, the longest phrase that the lexicon is sure of, or else one word."""
    unknown: list[str] = []  # characters of a script without spaces
    phrase = [""]
    while tokens:
        # "Coffee to go" is takeaway, but "I want to go" is not.
        is_infinitive = phrase[-1] in _SILENT and tokens[:2] == ["to", "go"]
        length = 1 if is_infinitive else min(len(tokens), LONGEST_PHRASE)
        while length > 1 and not _is_phrase(lexicon, tokens[:length]):
            length -= 1
        phrase, tokens = tokens[:length], tokens[length:]
        if length == 1 and is_unspaced(phrase[0]):
            unknown += phrase
            continue
        yield from filter(None, (_joined(unknown), _joined(phrase)))
        unknown = []
    yield from filter(None, [_joined(unknown)])


def _is_phrase(lexicon: Lexicon, tokens: list[str]) -> bool:
    strength = lexicon.strength(key(tokens))
    if _SILENT.issuperset(tokens):
        return strength == Strength.NEED
    return strength >= (Strength.PART if is_unspaced(tokens[0]) else Strength.TERM)


def _joined(tokens: list[str]) -> list[str]:
    """Words again, from the single characters of a script without spaces."""
    groups = groupby(tokens, is_unspaced)
    return [word for unspaced, group in groups for word in (["".join(group)] if unspaced else group)]


def _read(names: NameIndex, lexicon: Lexicon, words: list[str]) -> list[RequestPart]:
    """The first reading that finds something: as typed, as a compound, as a slip, or as a piece of a name."""
    part = _as_typed(names, lexicon, words)
    if part.meaning.senses or len(part.named) or len(words) > 1:
        return [part]
    if not part.is_common:
        if found := _compound(names, lexicon, part.typed) or _corrected(names, lexicon, part.typed):
            return found
        if len(inside := names.containing(part.typed)):
            return [replace(part, named=inside, is_exact=False)]
        if not len(names.beginning(part.typed)) and (found := _half_known(names, lexicon, part.typed)):
            return found
    return [replace(part, named=names.beginning(part.typed), is_exact=False)]


def _as_typed(names: NameIndex, lexicon: Lexicon, words: list[str]) -> RequestPart:
    phrase, named = key(words), names.having(words)
    is_common = lexicon.strength(phrase) >= 0
    if not is_common and not len(named):  # it may be a name without its spaces, such as "kmarket"
        named = union(names.called(words), names.opening_with(words))
    return RequestPart(" ".join(words), words, lexicon.meaning(phrase), named, is_common)


def _corrected(names: NameIndex, lexicon: Lexicon, word: str) -> list[RequestPart]:
    """The likeliest word that this is a slip for, or an inflected form of."""
    options: list[tuple[int, int, str]] = []  # how wrong, how unlikely, and the word
    numbers, wrong = lexicon.phrases.slips(word, lexicon.is_term)
    for phrase in (lexicon.phrases[number] for number in numbers):
        meaning = lexicon.meaning(phrase.encode())
        options.append((wrong, -meaning.strength - max(meaning.attributes.values(), default=0), phrase))
    numbers, wrong = names.words.slips(word)
    options += [(wrong, -Strength.NAME - min(len(names.rows[n]), 50), names.words[n]) for n in numbers]
    options += [(2, rank, phrase) for rank, phrase in enumerate(_uninflected(lexicon, word))]
    roots = (word[:-cut] for cut in range(1, min(LONGEST_ENDING + 1, len(word) - SHORTEST_STEM) + 1))
    options += [(3, -len(root), root) for root in roots if len(names.having([root]))]  # "Stockmannille"
    if not options:
        return []
    (wrong, _, likeliest), begun = min(options), names.beginning(word)
    part = replace(_as_typed(names, lexicon, [likeliest]), typed=word)
    if not len(begun):
        return [part]
    # The word also begins some names, so only a likely correction counts.
    is_likely = wrong == 1 and (part.is_sure or len(part.named))
    return [replace(part, named=union(part.named, begun))] if is_likely else []


def _uninflected(lexicon: Lexicon, word: str) -> Iterator[str]:
    """Known words that are `word` without its ending, or with one letter in place of a short one."""
    for cut in range(1, min(LONGEST_ENDING, len(word) - SHORTEST_ROOT) + 1):
        root = word[:-cut]
        stretch = lexicon.phrases.starting(key([root]))
        terms = (lexicon.phrases[stretch.start + at] for at in lexicon.is_term[stretch].nonzero()[0].tolist())
        yield from (term for term in terms if len(term) <= len(root) + (cut < LONGEST_ENDING))


def _compound(names: NameIndex, lexicon: Lexicon, word: str) -> list[RequestPart]:
    """Finnish and German write "sushi restaurant" as one word."""
    for halves in _halves(word):
        if min(lexicon.strength(key([half])) for half in halves) >= Strength.TERM:
            return [replace(_as_typed(names, lexicon, [half]), is_bound=True) for half in halves]
    return []


def _half_known(names: NameIndex, lexicon: Lexicon, word: str) -> list[RequestPart]:
    """A compound of a sure word and a common one that means little: "pizza" and "paikka", a place."""
    for first, last in _halves(word):
        if (
            lexicon.strength(key([first])) >= Strength.NEED
            and 0 <= lexicon.strength(key([last])) < Strength.TERM
        ):
            return [replace(_as_typed(names, lexicon, [first]), typed=word)]
    return []


def _halves(word: str) -> Iterator[tuple[str, str]]:
    return ((word[:cut], word[cut:]) for cut in range(SHORTEST_ROOT, len(word) - SHORTEST_ROOT + 1))
