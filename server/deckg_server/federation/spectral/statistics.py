"""The sums that tell a member what everyone's check-ins say about the places."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from deckg.arrays import Floats, Ints
from deckg_server.federation.inputs.plan import ModelKind, ModelSettings
from deckg_server.federation.inputs.visits import MemberVisits
from deckg_server.federation.spectral.spectrum import Spectrum, normalised, random_basis, rank_for
from deckg_server.federation.sums.contributions import Contribution, Finish, Program, alone
from deckg_server.federation.tally.totals import OthersTotals

ROUNDS = 6
WARM_ROUNDS = 2  # from the spectrum of most of the same check-ins
RATING_VARIANCE = 0.2  # of one rating, on the scale of -1 to 1


@dataclass(frozen=True, eq=False)
class PlaceStatistics:
    visitors: Floats  # (N,)
    praise: Floats  # (N,) how far a place's ratings lie above their authors' means, summed
    raters: Floats  # (N,) how many ratings that sum is worth
    spectrum: Spectrum | None = None
    related: Ints | None = None  # (N, 20)
    crowd: Floats | None = None  # (N, districts) the other members' visitors, under noise


def count_visitors(visits: MemberVisits) -> Floats:
    return np.bincount(visits.pairs.place, minlength=len(visits.fields)).astype(np.float64)


def sum_praise(visits: MemberVisits) -> Floats:
    pairs = visits.pairs
    rated = ~np.isnan(pairs.rating)
    person, place, rating = pairs.person[rated], pairs.place[rated], pairs.rating[rated].clip(-1, 1)
    mean = np.bincount(person, rating) / (np.bincount(person) + 1)
    return np.bincount(place, rating - mean[person], len(visits.fields)).astype(np.float64)


def exact_statistics(
    visits: MemberVisits, settings: ModelSettings, rated: bool, earlier: PlaceStatistics | None = None
) -> Program[PlaceStatistics]:
    """Counts, then subspace iteration. `earlier` statistics give it a start, and their relations stay."""
    shown, places = visits.shown, len(visits.fields)
    counts = (yield Contribution("visitors", np.append(count_visitors(shown), len(visits.people)))).values
    visitors, people = np.maximum(counts[:-1], 0), counts[-1]
    if earlier and np.array_equal(visitors, earlier.visitors):  # no member held anything out
        return earlier
    praise = (yield Contribution("ratings", sum_praise(shown))).values if rated else np.zeros(places)
    if settings.model is ModelKind.NETWORK:
        return PlaceStatistics(visitors, praise, visitors)

    if earlier and earlier.spectrum:
        basis, rounds = earlier.spectrum.vectors, WARM_ROUNDS
    else:
        rank = min(settings.rank or rank_for(people), places)
        basis, rounds = random_basis(places, rank, settings.seed), ROUNDS
    last = Finish.RELATE if settings.model is ModelKind.BOTH and not earlier else Finish.DECOMPOSE
    matrix = normalised(shown, visitors)
    for finish in [Finish.DECOMPOSE] * (rounds - 1) + [last]:
        total = yield Contribution("co-visits", _times_gram(matrix, basis), finish=finish)
        basis = total.values
    assert total.eigenvalues is not None
    related = earlier.related if earlier else total.related
    if related is None:  # only the network reads relations, and they are slow to find
        related = np.empty((places, 0), np.int32)
    return PlaceStatistics(visitors, praise, visitors, Spectrum(basis, total.eigenvalues, visitors), related)


def with_others(visits: MemberVisits, others: OthersTotals, settings: ModelSettings) -> PlaceStatistics:
    """A member's statistics of its own check-ins, with what the noised totals add to it."""
    own, strangers = alone(exact_statistics(visits, settings, rated=True)), others.crowd.sum(axis=1)
    statistics = replace(own, visitors=own.visitors + strangers, crowd=others.crowd)
    if others.ratings is None:
        return statistics
    trust = strangers * RATING_VARIANCE / (strangers * RATING_VARIANCE + others.ratings_noise + 1e-9)
    praise = others.ratings - strangers * others.ratings.sum() / max(strangers.sum(), 1)
    return replace(statistics, praise=own.praise + trust * praise, raters=own.raters + trust * strangers)


def with_withheld(visits: MemberVisits, totals: PlaceStatistics) -> PlaceStatistics:
    """Exact totals, with what this member alone knows of the places that it withheld. It is never sent."""
    withheld, shown = visits.fields.withheld, visits.shown
    own = count_visitors(shown) * withheld
    visitors, spectrum = totals.visitors + own, totals.spectrum
    if spectrum and own.any():
        # Nyström's extension: a place outside the matrix gets a vector from co-visits with those inside.
        product = _times_gram(normalised(shown, visitors), spectrum.vectors)
        extension = product / np.where(spectrum.eigenvalues > 0, spectrum.eigenvalues, np.inf)
        vectors = np.where((withheld & (totals.visitors < 0.5))[:, None], extension, spectrum.vectors)
        spectrum = Spectrum(vectors, spectrum.eigenvalues, visitors)
    praise = totals.praise + sum_praise(shown) * withheld
    return replace(totals, visitors=visitors, praise=praise, raters=visitors, spectrum=spectrum)


def _times_gram(matrix: sparse.csr_array, basis: Floats) -> Floats:
    return np.asarray(matrix.T @ (matrix @ basis))
