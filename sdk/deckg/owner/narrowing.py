"""From what the owner asks for to the places that may be picked, added ones too."""

from dataclasses import replace

import numpy as np

from deckg.errors import InputError
from deckg.geography import Position, metres_from
from deckg.history.naming import place_to_visit
from deckg.home import HomeFolder
from deckg.owner import arguments
from deckg.pack.catalogue import Place
from deckg.ranking.candidates import Among
from deckg.ranking.recommender import Query
from deckg.search import requests
from deckg.search.fitting import fit
from deckg.search.interpretation import Interpretation, Term
from deckg.search.similar import similar
from deckg.store import added_places
from deckg.text import stems

BY_NAME = 8.0  # log-odds that the catalogue's places lose to an added one that was asked for by its name
_NOWHERE = Among(np.zeros(0, np.int64), np.zeros(0, np.float32), by_request=True)


def narrowed(home: HomeFolder, query: Query, words: object, like: object, within: object) -> Query:
    """The query keeps its category, unless it takes the search to understand that."""
    if words is None and like is None and within is None and not query.category:
        return query
    (catalogue, index), near = home.searchable(), query.near
    added, fits, is_named = list(added_places.by_id(home.store).values()), [], False
    if words is not None:
        asked = fit(catalogue, index, words := arguments.text("query", words))
        added = [place for place in added if _says(place, words) or _means(place, asked.interpretation)]
        is_named = any(stems(place.name or "") == stems(words) for place in added)
        fits.append(asked)
    if like is not None:
        model = place_to_visit(home.store, catalogue, arguments.text("like", like), near)
        if (row := int(catalogue.rows([model.id])[0])) >= 0:
            fits.append(similar(catalogue, index, row))
        elif model.category:
            fits.append(fit(catalogue, index, model.category, names=False))
        else:
            raise InputError(f"nothing is like {model.name}, since it has no category")
        kind = (model.category or "").rpartition(">")[2]
        added = [place for place in added if place.id != model.id and _is_a(place, kind)]
    if category := query.category:
        added = [place for place in added if _is_a(place, category.rpartition(">")[2])]
        try:
            found = requests.category_fit(catalogue, index, category)
        except InputError:
            if not added:
                raise
            return replace(query, category=None, among=_NOWHERE, added=_ids(added, near, within))
        if found:
            query, fits = replace(query, category=None), [*fits, found]
    if fits or within is not None:
        metres = None if within is None else arguments.radius(within, near)
        rows, bonuses = requests.common(catalogue, fits, near, metres)
        query = replace(query, among=Among(rows, bonuses - np.float32(BY_NAME * is_named), bool(fits)))
    return replace(query, added=_ids(added, near, within))


def _ids(places: list[Place], near: Position | None, within: object) -> set[str]:
    metres = np.inf if within is None else arguments.radius(within, near)
    return {p.id for p in places if not (near and p.position) or metres_from(*near, *p.position) <= metres}


def _says(place: Place, words: str) -> bool:
    """Whether each of the words is in its name or category."""
    return bool(wanted := set(stems(words))) and wanted <= set(stems(f"{place.name} {place.category or ''}"))


def _is_a(place: Place, kind: str) -> bool:
    return bool(wanted := set(stems(kind))) and wanted <= set(stems(place.category or ""))


def _means(place: Place, reading: Interpretation) -> bool:
    """A request for coffee also wants an added café."""

    def holds(term: Term) -> bool:
        return _says(place, term.words) or any(_is_a(place, label) for label in term.labels)

    wanted = [term for term in reading.terms if not term.excluded]
    return bool(wanted) and all(holds(term) != term.excluded for term in reading.terms)
