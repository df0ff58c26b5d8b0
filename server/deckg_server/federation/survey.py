"""The sums that tell a member what everyone's check-ins say about the places."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from deckg.arrays import Floats, Ints
from deckg_server.federation import crowd
from deckg_server.federation.accounting import Noise
from deckg_server.federation.crowd import Crowd
from deckg_server.federation.plan import Model, Settings
from deckg_server.federation.spectral import Spectrum, normalised, random_basis, rank_for
from deckg_server.federation.sums import Contribution, Cost, Finish, Program, alone
from deckg_server.federation.visits import Visits

ROUNDS = 6
WARM_ROUNDS = 2  # from the spectrum of most of the same check-ins
VISITORS_SHARE = 0.25
RATINGS_SHARE = 0.15
RATINGS_SENSITIVITY = 1.5**0.5


@dataclass(frozen=True, eq=False)
class Survey:
    visitors: Floats  # (N,)
    praise: Floats  # (N,) how far a place's ratings lie above their authors' means, summed
    praise_noise: float = 0.0  # its variance
    spectrum: Spectrum | None = None
    related: Ints | None = None  # (N, 20)
    crowd: Crowd | None = None


def count_visitors(visits: Visits) -> Floats:
    return np.bincount(visits.pairs.place, minlength=len(visits.fields)).astype(np.float64)


def sum_praise(visits: Visits) -> Floats:
    """One more rating adds at most 1 to its place, and moves d others by 2/(d + 2): √1.5 in all."""
    pairs = visits.pairs
    rated = ~np.isnan(pairs.rating)
    person, place, rating = pairs.person[rated], pairs.place[rated], pairs.rating[rated].clip(-1, 1)
    mean = np.bincount(person, rating) / (np.bincount(person) + 1)
    return np.bincount(place, np.clip(rating - mean[person], -1, 1), len(visits.fields)).astype(np.float64)


def exact_survey(
    visits: Visits, settings: Settings, rated: bool, earlier: Survey | None = None
) -> Program[Survey]:
    """Counts, then subspace iteration. An `earlier` survey gives it a start and keeps its relations."""
    shown, places = visits.shown, len(visits.fields)
    counts = (yield Contribution("visitors", np.append(count_visitors(shown), len(visits.people)))).values
    visitors, people = np.maximum(counts[:-1], 0), counts[-1]
    praise = (yield Contribution("ratings", sum_praise(shown))).values if rated else np.zeros(places)
    if settings.model is Model.NETWORK:
        return Survey(visitors, praise)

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
    return Survey(visitors, praise, 0, Spectrum(basis, total.eigenvalues, visitors), related)


def _times_gram(matrix: sparse.csr_array, basis: Floats) -> Floats:
    return np.asarray(matrix.T @ (matrix @ basis))


def noised_survey(visits: Visits, settings: Settings, rated: bool, noise: Noise) -> Program[Survey]:
    """The sums whose sensitivity is bounded. They spend the whole budget, and their totals are public."""
    ratings_share = RATINGS_SHARE * rated
    spectral = settings.model is not Model.NETWORK
    visitors_share = VISITORS_SHARE if spectral else 1 - ratings_share
    visitors = (yield Contribution("visitors", count_visitors(visits), Cost(1, visitors_share))).values
    survey = Survey(visitors, np.zeros(len(visitors)))
    if rated:
        cost = Cost(RATINGS_SENSITIVITY, ratings_share)
        praise = (yield Contribution("ratings", sum_praise(visits), cost)).values
        survey = replace(survey, praise=praise, praise_noise=noise.variance(cost))
    if spectral:
        share = 1 - visitors_share - ratings_share
        survey = replace(
            survey, crowd=(yield from crowd.iterate(visits, visitors, share, noise, settings.seed))
        )
    return survey


def seen_from(public: Survey, sent: Visits, kept: Visits, settings: Settings) -> Survey:
    """A noised survey in which what this member `sent` is replaced by its exact knowledge of `kept`."""
    own = alone(exact_survey(kept, settings, rated=True))
    return replace(
        own,
        visitors=np.maximum(public.visitors - count_visitors(sent), 0) + own.visitors,
        praise=public.praise - sum_praise(sent) + own.praise,
        praise_noise=public.praise_noise,
        crowd=public.crowd and public.crowd.without(sent),
    )
