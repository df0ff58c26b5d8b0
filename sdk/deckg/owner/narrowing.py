"""From what the owner asks for to the places that may be picked.

The catalogue's places are found by `deckg.search`. Those that the owner has added are in no index, so their
names and categories are compared with the request here.
"""

from dataclasses import replace

from deckg.errors import InputError
from deckg.geography import Position, metres_from
from deckg.history.naming import place_to_visit
from deckg.home import HomeFolder
from deckg.owner import arguments
from deckg.pack.catalogue import Catalogue, Place
from deckg.ranking.options import Among
from deckg.ranking.recommender import Query
from deckg.search import requests
from deckg.search.fitting import Fit, fit
from deckg.search.index import SearchIndex
from deckg.search.interpretation import Interpretation, Term
from deckg.search.similar import similar
from deckg.store import added_places
from deckg.text import stems

BY_NAME = 8.0  # log-odds that the catalogue's places lose to an added one that was asked for by its name


def narrowed(home: HomeFolder, query: Query, words: object, like: object, within: object) -> Query:
    """The query, with the places that it allows. It keeps its category if that is one of the catalogue's."""
    if words is None and like is None and within is None and not query.category:
        return query
    (catalogue, index), near = home.searchable(), query.near
    metres = None if within is None else arguments.radius(within, near)
    added, fits, handicap = list(added_places.by_id(home.store).values()), [], 0.0
    if words is not None:
        fits.append(asked := fit(catalogue, index, words := arguments.text("query", words)))
        added = [place for place in added if _says(place, words) or _means(place, asked.interpretation)]
        handicap = BY_NAME if any(stems(place.name or "") == stems(words) for place in added) else 0.0
    if like is not None:
        model = place_to_visit(home.store, catalogue, arguments.text("like", like), near)
        fits.append(_like(catalogue, index, model))
        added = [place for place in added if place.id != model.id and _is_a(place, model.category or "")]
    if category := query.category:
        added = [place for place in added if _is_a(place, category)]
        if found := requests.category_fit(catalogue, index, category):
            if not len(found.rows) and not added:
                raise InputError(
                    f"no category in the catalogue matches {category!r}; `deckg categories` lists them"
                )
            query, fits = replace(query, category=None), [*fits, found]
    among = None
    if fits or metres is not None:
        rows, bonuses = requests.common(catalogue, fits, near, metres)
        among = Among(rows, bonuses - handicap, by_request=bool(fits))
    return replace(query, among=among, added={place.id for place in added if _is_within(place, near, metres)})


def _like(catalogue: Catalogue, index: SearchIndex, model: Place) -> Fit:
    if (row := int(catalogue.rows([model.id])[0])) >= 0:
        return similar(catalogue, index, row)
    if not model.category:
        raise InputError(f"nothing is like {model.name}, since it has no category")
    return fit(catalogue, index, model.category, names=False)


def _is_within(place: Place, near: Position | None, metres: float | None) -> bool:
    return not (near and metres and place.position) or bool(metres_from(*near, *place.position) <= metres)


def _says(place: Place, words: str) -> bool:
    """Whether each of the words is in its name or category."""
    return bool(wanted := set(stems(words))) and wanted <= set(stems(f"{place.name} {place.category or ''}"))


def _is_a(place: Place, category: str) -> bool:
    """Whether its category has the words of the last level of this one."""
    wanted = set(stems(category.rpartition(">")[2]))
    return bool(wanted) and wanted <= set(stems(place.category or ""))


def _means(place: Place, reading: Interpretation) -> bool:
    """A request for coffee also wants an added café."""

    def holds(term: Term) -> bool:
        return _says(place, term.words) or any(_is_a(place, label) for label in term.labels)

    is_positive = any(not term.excluded for term in reading.terms)
    return is_positive and all(holds(term) != term.excluded for term in reading.terms)
