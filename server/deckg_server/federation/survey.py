"""The sums that tell a member what everyone's check-ins say about the places."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from deckg.arrays import Floats, Ints
from deckg_server.federation.plan import Model, Settings
from deckg_server.federation.spectral import Spectrum, normalised, random_basis, rank_for
from deckg_server.federation.sums import Contribution, Finish, Program
from deckg_server.federation.visits import Visits

ROUNDS = 6
WARM_ROUNDS = 2  # from the spectrum of most of the same check-ins


@dataclass(frozen=True, eq=False)
class Survey:
    visitors: Floats  # (N,)
    praise: Floats  # (N,) how far a place's ratings lie above their authors' means, summed
    raters: Floats  # (N,) how many ratings that sum is worth
    spectrum: Spectrum | None = None
    related: Ints | None = None  # (N, 20)
    crowd: Floats | None = None  # (N, districts) the other members' visitors, under noise


def count_visitors(visits: Visits) -> Floats:
    return np.bincount(visits.pairs.place, minlength=len(visits.fields)).astype(np.float64)


def sum_praise(visits: Visits) -> Floats:
    pairs = visits.pairs
    rated = ~np.isnan(pairs.rating)
    person, place, rating = pairs.person[rated], pairs.place[rated], pairs.rating[rated].clip(-1, 1)
    mean = np.bincount(person, rating) / (np.bincount(person) + 1)
    return np.bincount(place, rating - mean[person], len(visits.fields)).astype(np.float64)


def exact_survey(
    visits: Visits, settings: Settings, rated: bool, earlier: Survey | None = None
) -> Program[Survey]:
    """Counts, then subspace iteration. An `earlier` survey gives it a start and keeps its relations."""
    shown, places = visits.shown, len(visits.fields)
    counts = (yield Contribution("visitors", np.append(count_visitors(shown), len(visits.people)))).values
    visitors, people = np.maximum(counts[:-1], 0), counts[-1]
    praise = (yield Contribution("ratings", sum_praise(shown))).values if rated else np.zeros(places)
    if settings.model is Model.NETWORK:
        return Survey(visitors, praise, visitors)

    if earlier and earlier.spectrum:
        basis, rounds = earlier.spectrum.vectors, WARM_ROUNDS
    else:
        rank = min(settings.rank or rank_for(people), places)
        basis, rounds = random_basis(places, rank, settings.seed), ROUNDS
    last = Finish.RELATE if settings.model is Model.BOTH and not earlier else Finish.DECOMPOSE
    matrix = normalised(shown, visitors)
    for finish in [Finish.DECOMPOSE] * (rounds - 1) + [last]:
        total = yield Contribution("co-visits", _times_gram(matrix, basis), finish=finish)
        basis = total.values
    assert total.eigenvalues is not None
    related = earlier.related if earlier else total.related
    return Survey(visitors, praise, visitors, Spectrum(basis, total.eigenvalues, visitors), related)


def _times_gram(matrix: sparse.csr_array, basis: Floats) -> Floats:
    return np.asarray(matrix.T @ (matrix @ basis))
