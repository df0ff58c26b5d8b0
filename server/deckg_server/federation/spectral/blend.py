"""The scorers' blend. It is a recommendation by itself, and gives the network its candidates."""

from dataclasses import dataclass

import numpy as np

from deckg.arrays import Floats, Ints, best
from deckg_server.federation.inputs.fields import Fields
from deckg_server.federation.inputs.plan import ModelSettings, Part
from deckg_server.federation.inputs.visits import MemberVisits
from deckg_server.federation.spectral.scores import (
    BANDS,
    CrowdScorer,
    LowRankScorer,
    NearnessScorer,
    Profiles,
    Scorer,
    SpectrumScorer,
)
from deckg_server.federation.spectral.statistics import PlaceStatistics
from deckg_server.federation.sums.decomposition import BLOCK

TOP = 20
# A saved network takes this many signals of the blend, whatever its scorers. The spare ones are zeros.
BLEND_SIGNALS = 3 + 2 * len(BANDS)


@dataclass(frozen=True, eq=False)
class Shortlist:
    places: Ints  # (U, C) best first; -1 past the last
    scores: Floats  # (U, C) the blend that they are ordered by
    profiles: list[Profiles]  # one for each scorer
    scales: Floats  # (scorers, U) the mean of each person's top scores


class Blend:
    """The sum of the scorers that `statistics` allow, each scaled by a person's top scores and weighted."""

    def __init__(self, fields: Fields, statistics: PlaceStatistics, settings: ModelSettings) -> None:
        spectrum, visitors = statistics.spectrum, statistics.visitors
        low_rank: list[LowRankScorer] = [SpectrumScorer(spectrum, visitors)] if spectrum else []
        if statistics.crowd is not None:
            low_rank.append(CrowdScorer(statistics.crowd, visitors))
        self.leading = low_rank[0] if low_rank else None  # its vectors say which places and people are alike
        self._scorers: list[Scorer] = [*low_rank]
        if spectrum and fields.mostly_located and Part.PLACE_GRAPH not in settings.without:
            self._scorers.append(NearnessScorer(fields, spectrum, visitors))
        self._tie_break = np.where(fields.private, -np.inf, 1e-4 * np.log1p(visitors)).astype(np.float32)

    def shortlist(self, visits: MemberVisits, related: Ints, count: int) -> Shortlist:
        """Each person's best new places. Without a scorer, they are those `related` to the person's own."""
        everyone, profiles = np.arange(len(visits.people)), [one.profiles(visits) for one in self._scorers]
        places, blends = np.full((len(everyone), count), -1), np.zeros((len(everyone), count), np.float32)
        scales = np.ones((len(profiles), len(everyone)), np.float32)
        offsets, visited = visits.visited.indptr, visits.visited.indices
        for people in np.split(everyone, range(BLOCK, len(everyone), BLOCK)):
            pairs = zip(self._scorers, profiles, strict=True)
            blocks = [scorer.everywhere(their.vectors[people]) for scorer, their in pairs]
            for row, person in enumerate(people):
                own, blend = visited[offsets[person] : offsets[person + 1]], self._tie_break.copy()
                for their, block, scale in zip(profiles, blocks, scales, strict=True):
                    scores = block[row]
                    scores[own] = 0
                    scale[person] = max(scores[best(scores, TOP)].mean(), 1e-4)
                    blend += scores * (their.weight[person] / scale[person])
                if not blocks:
                    blend += np.bincount(related[own].ravel() + 1, minlength=len(blend) + 1)[1:]
                blend[own] = -np.inf
                top = best(blend, count)
                places[person, : len(top)], blends[person, : len(top)] = top, blend[top]
        return Shortlist(places, blends, profiles, scales)

    def signals(self, shortlist: Shortlist, rows: Ints, places: Ints) -> Floats:
        """(B, C, BLEND_SIGNALS): the blend, the leading scorer's score and bands, and the others' scores."""
        blend, parts = np.zeros((*places.shape, 1), np.float32), []
        for scorer, their, scale in zip(self._scorers, shortlist.profiles, shortlist.scales, strict=True):
            bands = scorer.by_band(their.vectors[rows], places) / scale[rows, None, None]
            score = bands.sum(axis=2, keepdims=True)
            blend += their.weight[rows, None, None] * score
            parts += [score, bands] if scorer is self.leading else [score]
        signals = np.arcsinh(2 * np.concatenate([blend, *parts], axis=2))
        return np.pad(signals, [(0, 0), (0, 0), (0, BLEND_SIGNALS - signals.shape[2])])
