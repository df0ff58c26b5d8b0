"""Scores from several runs of a fleet, and intervals that cover both the people and the runs."""

from collections.abc import Iterable, Mapping

import numpy as np
from scipy.stats import t as student

from deckg.arrays import Floats
from deckg_server.evaluation.metrics import Estimate, Rankings, score

Scores = dict[str, Floats]  # each figure as (runs, people), with NaN where a run does not score a person


def score_runs(runs: Iterable[Rankings], wanted: Mapping[str, set[str]]) -> Scores:
    """Each run scores the people whom it ranks. They are in the order of `wanted`."""
    rows = [(score(run, wanted), [name in run for name in wanted]) for run in runs]
    return {
        figure: np.array([np.where(ranked, figures[figure], np.nan) for figures, ranked in rows])
        for figure in rows[0][0]
    }


def estimate(values: Floats) -> Estimate:
    """The mean of (runs, people) values, of which some may be NaN. For a paired interval, pass differences.

    One person's values are alike, and so are one run's, since all in it get the same noise. So the error is
    clustered both ways (Cameron, Gelbach and Miller 2011), with Satterthwaite's degrees of freedom.
    """
    scored, mean = ~np.isnan(values), float(np.nanmean(values))
    errors = np.where(scored, values - mean, 0) / scored.sum()
    people, runs = errors.sum(axis=0)[scored.any(axis=0)], errors.sum(axis=1)[scored.any(axis=1)]
    if len(people) < 2:
        return Estimate(mean, -np.inf, np.inf)
    of_people = _variance(people)
    of_runs = max(_variance(runs) - _variance(errors[scored]), 0)
    if not (variance := of_people + of_runs):
        return Estimate(mean, mean, mean)
    freedom = variance**2 / (of_people**2 / (len(people) - 1) + of_runs**2 / max(len(runs) - 1, 1))
    margin = float(student.ppf(0.975, freedom)) * variance**0.5
    return Estimate(mean, mean - margin, mean + margin)


def _variance(errors: Floats) -> float:
    """Of the sum of independent errors."""
    return float(len(errors) * errors.var(ddof=1)) if len(errors) > 1 else 0.0
