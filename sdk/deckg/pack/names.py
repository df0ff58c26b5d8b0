"""Whether two names are the same place's."""

import re
from enum import IntEnum
from functools import lru_cache

from deckg.text import phrase_set, stems, words


class Likeness(IntEnum):
    DIFFERENT = 0
    RELATED = 1  # "Stockmann" and "Stockmann Herkku": worth asking about
    SIMILAR = 2  # "Kappeli" and "Ravintola Kappeli", or a slip of the pen
    SAME = 3


# Words that say what kind of place it is, not which. Each line is one kind.
_KINDS = """
    restaurant ravintola restaurang ristorante restaurante restauracja trattoria bistro pizzeria
    cafe caffe coffee kahvila kaffee kafe cafeteria kawiarnia
    bar pub baari
    hotel hotelli hotell hostel
    museum museo musee museu muzeum taidemuseo
    park parc parque parco
    theatre theater teatteri teatro
    shop store market supermarket"""
_KIND_OF = {word: kind for kind, line in enumerate(_KINDS.splitlines()) for word in phrase_set(line)}
_FILLERS = phrase_set("the le la el il de der die das oy ab ltd inc gmbh")
_LABEL = re.compile(
    r"(wpt?|waypoint|point|pin|dropped pin|mark|unknown( location| place)?)?[\d\W]*", re.IGNORECASE
)
_HOMES = phrase_set(
    "home my_home my_house koti hem zuhause zu_hause casa maison thuis work my_work my_office"
)


def name_key(name: str) -> str:
    return "".join(words(name))


def is_label(name: str) -> bool:
    """Whether a GPS unit made the name up, as in "001" or "WPT 12"."""
    return _LABEL.fullmatch(name) is not None


def is_home_or_work(name: str) -> bool:
    return " ".join(stems(name)) in _HOMES


@lru_cache(maxsize=10_000)
def _telling_words(name: str) -> list[str]:
    return [word for word in stems(name) if word not in _FILLERS]


def likeness(name: str, other: str) -> Likeness:
    from rapidfuzz.fuzz import ratio

    first, second = _telling_words(name), _telling_words(other)
    if not first or not second:
        return Likeness.DIFFERENT
    if "".join(first) == "".join(second) or sorted(first) == sorted(second):
        return Likeness.SAME
    own, others = ([word for word in label if word not in _KIND_OF] for label in (first, second))
    if not own or not others:
        return Likeness.DIFFERENT
    kinds, other_kinds = ({_KIND_OF[word] for word in label if word in _KIND_OF} for label in (first, second))
    same_kind = not kinds or not other_kinds or not kinds.isdisjoint(other_kinds)
    same_numbers = re.findall(r"\d+", "".join(own)) == re.findall(r"\d+", "".join(others))
    closeness = ratio("".join(own), "".join(others))
    if closeness >= 90 and same_kind and same_numbers:
        return Likeness.SIMILAR
    if closeness >= 75 or set(own) <= set(others) or set(others) <= set(own):
        return Likeness.RELATED
    return Likeness.DIFFERENT
