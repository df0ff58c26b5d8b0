"""The place that the owner means by an id or a name."""

from contextlib import suppress

from deckg.errors import InputError, UnknownPlaceError
from deckg.geography import metres_from
from deckg.pack.catalogue import Catalogue, Place
from deckg.pack.names import Likeness, likeness
from deckg.pack.search import search
from deckg.text import words

HERE = 300.0  # metres within which a position picks one branch of a chain


def find_place(catalogue: Catalogue, text: str, near: tuple[float, float] | None = None) -> Place:
    """A name must leave no doubt: a wrong check-in is worse than a second try."""
    if not text.strip():
        raise InputError("the place's id or name is empty")
    with suppress(UnknownPlaceError):
        return catalogue.place(catalogue.row(text))

    rows = search(catalogue, text, 500, near)
    alike = [likeness(text, catalogue.names[row]) for row in rows]
    best = rows[[grade == max([*alike, Likeness.SIMILAR]) for grade in alike]] if alike else rows
    if len(best) > 1 and near:
        here = best[metres_from(*near, catalogue.lat[best], catalogue.lon[best]) < HERE]
        best = here[:1] if len(here) else best
    if len(best) == 1:
        return catalogue.place(best[0])

    def listing(found: list[int]) -> str:
        return ", ".join(f"{catalogue.ids[row]} ({catalogue.names[row] or 'no name'})" for row in found[:4])

    if len(best):
        raise UnknownPlaceError(
            f"several places are called {text!r}; give a position or an id: {listing(list(best))}"
        )
    guesses = list(rows) or _misspelt(catalogue, text)
    hint = f"; did you mean {listing(guesses)}?" if guesses else ""
    raise UnknownPlaceError(f"the catalogue has no place with the id or name {text!r}{hint}")


def _misspelt(catalogue: Catalogue, text: str) -> list[int]:
    """Rows whose name is a slip or two away."""
    from rapidfuzz import fuzz, process

    names = list(catalogue.search_names)
    close = process.extract(" ".join(words(text)), names, scorer=fuzz.ratio, score_cutoff=80)
    return [row for _, _, row in close]
