"""Count when each kind of place is visited, and carry that over to kinds that the check-ins lack.

Every figure is a Poisson regression on features of the kinds' names. A sentence encoder supplies them, so
a kind with few visits, or none, behaves like those with a similar meaning.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from deckg.arrays import Floats, Ints
from deckg.pack.catalogue import CATEGORY_SEPARATOR, Catalogue, Edge
from deckg.pack.hours import HOUR, WEEK_HOURS, hour_of_week
from deckg.ranking.patterns import Patterns, labels_of
from deckg.ranking.visits import Visits
from deckg.text import stems
from deckg_server.catalogue.taxonomy import osm_categories
from deckg_server.vocabulary import Vocabulary

Encode = Callable[[list[str]], Floats]  # texts to unit vectors
Histories = tuple[Catalogue, Mapping[str, Visits]]

LIKENESS = 0.45  # the fall in cosine over which two names' likeness falls to 1/e
SOON = 4 * HOUR
SETTLED = 0.2  # the share of a history in which even home is a new place
HOUR_FACTORS, SEQUENCE_FACTORS = 12, 8
SAME = {"coffee shop": "cafe"}  # OpenStreetMap does not tell these apart
# The branches of Overture's tree that OpenStreetMap has no name for, and what a typical place of each is.
BRANCHES = {
    "eat and drink": "restaurant",
    "food and drink": "restaurant",
    "dance club": "nightclub",
    "retail": "shop",
    "shopping": "shop",
    "store": "shop",
    "active life": "sports centre",
    "sports and recreation": "sports centre",
    "attractions and activities": "tourist attraction",
    "cultural and historic": "historic site",
    "structure and geography": "landmark",
    "geographic entities": "outdoors",
    "beauty and spa": "beauty salon",
    "lifestyle services": "beauty salon",
    "automotive": "automotive shop",
    "pets": "pet service",
    "education": "school",
    "health care": "medical center",
    "religious organization": "church",
    "accommodation": "hotel",
    "lodging": "hotel",
    "travel": "travel and transport",
    "travel and transportation": "travel and transport",
    "financial service": "bank",
    "public service and government": "government building",
    "community and government": "government building",
    "professional services": "office",
    "services and business": "office",
    "business to business": "office",
    "home service": "office",
    "real estate": "office",
    "mass media": "office",
}


@dataclass
class _Counts:
    """Visits that were seen, and those that the average kind would have had in their place."""

    observed: Floats
    expected: Floats

    @classmethod
    def none(cls, rows: int, columns: int) -> "_Counts":
        return cls(*np.zeros((2, rows, columns)))

    def add(self, observed: Floats, exposure: Floats) -> None:
        self.observed += observed
        self.expected += exposure * observed.sum(axis=0) / np.maximum(exposure.sum(axis=0), 1e-9)


def fit_patterns(cities: Sequence[Histories], encode: Encode) -> Patterns:
    seen = {_label(path): _leaf(path) for city, _ in cities for path in city.categories.values()}
    seen |= {label: label for label in SAME.values()}
    number = {label: kind for kind, label in enumerate(seen)}
    pull, loyalty, hours, follows = (_Counts.none(len(seen), n) for n in (1, 1, WEEK_HOURS, len(seen)))
    for catalogue, people in cities:
        kinds = np.full(len(catalogue.attributes), -1)
        kinds[list(catalogue.categories)] = [number[_label(path)] for path in catalogue.categories.values()]
        _count(kinds[catalogue.edges[Edge.CATEGORY]], people, pull, loyalty, hours, follows)

    texts = _known_names() | {_label(name): text for name, text in BRANCHES.items()} | seen | SAME
    vectors = dict(zip(texts, encode([text.lower() for text in texts.values()]), strict=True))
    everything, counted = (np.array([vectors[label] for label in labels]) for labels in (texts, seen))
    projection = np.linalg.pinv(_root(_likeness(counted, counted))).T
    features, own = (_likeness(of, counted) @ projection for of in (everything, counted))
    features = np.vstack([np.zeros(features.shape[1]), features])
    week, one = _root(_hours_alike()), np.ones((1, 1))
    by_hour, of_hour = _factors(features, _regression(hours, own, week, 3), week, HOUR_FACTORS)
    after, before = _factors(features, _regression(follows, own, own, 4), features, SEQUENCE_FACTORS)
    pulls, loyalties = (features @ _regression(counts, own, one, 25)[:, 0] for counts in (pull, loyalty))
    columns = map(np.ascontiguousarray, (pulls, loyalties, by_hour, of_hour.T, before, after))
    pulls, loyalties, by_hour, of_hour, before, after = (column.astype(np.float32) for column in columns)
    return Patterns(["", *texts], pulls, loyalties, by_hour, of_hour, before, after)


def _count(
    kind_of: Ints,
    people: Mapping[str, Visits],
    pull: _Counts,
    loyalty: _Counts,
    hours: _Counts,
    follows: _Counts,
) -> None:
    """Add one city. A person's many visits to one place count as their square root."""
    size = len(pull.observed)
    firsts, pairs, returns = np.zeros((3, size, 1))
    when, after_when, sequences = (
        np.zeros((size, WEEK_HOURS)),
        np.zeros((WEEK_HOURS, size)),
        np.zeros((size, size)),
    )
    for visits in people.values():
        if not len(visits := visits[~np.isnan(visits.times) & (kind_of[visits.places] >= 0)]):
            continue
        _, first, place, counts = np.unique(
            visits.places, return_index=True, return_inverse=True, return_counts=True
        )
        kinds, weights = kind_of[visits.places], counts[place] ** -0.5
        hour = hour_of_week(visits.times + visits.offsets).astype(int)
        np.add.at(firsts, kinds[first[first >= SETTLED * len(visits)]], 1)
        np.add.at(pairs, kinds[first], 1)
        np.add.at(returns[:, 0], kinds[first], np.sqrt(counts - 1))
        np.add.at(when, (kinds, hour), weights)
        soon = 1 + np.flatnonzero((np.diff(visits.times) < SOON) & (np.diff(visits.places) != 0))
        np.add.at(sequences, (kinds[soon], kinds[soon - 1]), weights[soon])
        np.add.at(after_when, (hour[soon], kinds[soon - 1]), weights[soon])
    pull.add(firsts, np.bincount(kind_of[kind_of >= 0], minlength=size)[:, None].astype(float))
    loyalty.add(returns, pairs)
    hours.add(when, np.repeat(when.sum(axis=1, keepdims=True), WEEK_HOURS, axis=1))
    # Which kind follows which counts only as far as the hour does not explain it.
    follows.add(sequences, when / np.maximum(when.sum(axis=0), 1e-9) @ after_when)


def _regression(counts: _Counts, rows: Floats, columns: Floats, ridge: float) -> Floats:
    """W, such that the observed counts are about expected × exp(rows @ W @ columns.T)."""
    shape = rows.shape[1], columns.shape[1]

    def loss(flat: Floats) -> tuple[float, Floats]:
        lifts = rows @ flat.reshape(shape) @ columns.T
        means = counts.expected * np.exp(np.minimum(lifts, 20))
        value = (means - counts.observed * lifts).sum() + ridge * flat @ flat / 2
        return float(value), (rows.T @ (means - counts.observed) @ columns).ravel() + ridge * flat

    found = minimize(loss, np.zeros(shape).ravel(), jac=True, method="L-BFGS-B", options={"maxiter": 100})
    return np.asarray(found.x.reshape(shape))


def _factors(rows: Floats, weights: Floats, columns: Floats, rank: int) -> tuple[Floats, Floats]:
    left, values, right = np.linalg.svd(weights, full_matrices=False)
    return rows @ left[:, :rank] * values[:rank], columns @ right[:rank].T


def _likeness(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.exp((first @ second.T - 1) / LIKENESS), np.float64)


def _hours_alike() -> Floats:
    """Close hours are alike: somewhat on any two days, more on two workdays or weekend days, most on one."""
    day, hour = np.divmod(np.arange(WEEK_HOURS), 24)
    same_day, same_sort = day[:, None] == day, (day[:, None] < 5) == (day < 5)
    apart = np.cos((hour[:, None] - hour) * np.pi / 12) - 1
    return np.asarray((np.exp(apart * 4) + 0.3) * (0.7 + 0.25 * same_sort + 0.05 * same_day))


def _root(likeness: Floats) -> Floats:
    """Features whose products are `likeness`."""
    values, vectors = np.linalg.eigh(likeness)
    return np.asarray((vectors * np.sqrt(np.abs(values)))[:, values > 0.03])


def _leaf(path: str) -> str:
    return path.rpartition(CATEGORY_SEPARATOR)[2]


def _label(path: str) -> str:
    return SAME.get(label := " ".join(stems(_leaf(path))), label)


def _known_names() -> dict[str, str]:
    """The English name of each of OpenStreetMap's kinds, under the labels that a device may look for."""
    vocabulary = Vocabulary()
    words, names = vocabulary.words("en"), dict[str, str]()
    for concept_id, concept in sorted(vocabulary.concepts.items(), key=lambda item: len(item[1].tags)):
        if concept.is_kind and concept_id in words and "*" not in concept.tags.values():
            for path in osm_categories(concept.tags)[:1]:
                name, *synonyms = words[concept_id].names
                is_bare_shop = path.startswith("Shop") and not name.endswith(("Shop", "Store"))
                for label in (next(labels_of(path)), *map(_label, (name, *synonyms))):
                    names.setdefault(label, f"{name} shop" if is_bare_shop else name)
    return {label: name for label, name in names.items() if label}
