"""Why a place was picked."""

from dataclasses import dataclass

from deckg.pack.catalogue import Place

_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


@dataclass(frozen=True)
class Because:
    """The facts behind a pick. An app can put them in its own words, or show `text`."""

    kind: str  # such as "tag" or "close"; docs/owner/sdk.md lists them
    text: str  # in English
    label: str | None = None  # the tag, category, brand or partner that it is about
    place: Place | None = None  # one of the owner's places that it rests on
    count: int = 0  # how many of the owner's places, or visits, it rests on


def like_own(kind: str, label: str, example: Place | None, count: int, word: str = "like") -> Because:
    """Such as "Vegan, like OmNam and two more of your places"."""
    if example is None or not example.name:
        places = f"{in_words(count)} of your places"
    elif count > 1:
        places = f"{example.name} and {in_words(count - 1)} more of your places"
    else:
        places = example.name
    return Because(kind, f"{label}, {word} {places}", label, example, count)


def in_words(number: int) -> str:
    return _NUMBERS[number] if number < len(_NUMBERS) else f"{number:,}"
