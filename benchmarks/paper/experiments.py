"""The experiments of DecKG §5, as rows of Markdown tables."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from benchmarks.paper.baselines import Als, Baseline, FedNcf, Popularity
from benchmarks.paper.runs import Figures, Runs
from deckg.ranking.embeddings import Training
from deckg_server.evaluation.metrics import Estimate
from deckg_server.graph.neighbours import NEIGHBOURS
from deckg_server.simulation.exchanges import Distillation, Parameters
from deckg_server.simulation.methods import METHODS, Method

Entry = TypeVar("Entry", bound=Method | Baseline)

PAPER = METHODS["paper"]
METRICS = ("recall@10", "ndcg@10", "recall@20", "ndcg@20")
PUBLISHED = {  # the Shanghai half of the paper's Table 2
    "FedNCF": (0.0252, 0.0261, 0.0443, 0.0336),
    "FedCFKG": (0.0175, 0.0176, 0.0253, 0.0212),
    "FedCKE": (0.0215, 0.0234, 0.0332, 0.0278),
    "MAC": (0.0267, 0.0256, 0.0459, 0.0353),
    "DARD": (0.0271, 0.0245, 0.0464, 0.0342),
    "DecKG": (0.0348, 0.0321, 0.0512, 0.0399),
}

# Where there are several settings, the best on a slice of train goes on to test.
BASELINES: dict[str, Sequence[Baseline]] = {
    "Popularity": [Popularity()],
    "`implicit` ALS": [Als(64, 30, 20), Als(64, 100, 40), Als(64, 100, 100), Als(128, 30, 20)],
    "FedNCF": [FedNcf(10, 1), FedNcf(20, 0.3), FedNcf(20, 1, 0.005), FedNcf(20, 0.3, 0.005)],
}
PARAMETERS = [Parameters(strength) for strength in (4, 16)]
DISTILLATIONS = [(6, 8), (6, 64)]  # temperature and strength
REFERENCES = 4096

ABLATIONS = {
    "No meta-paths": replace(PAPER, meta_paths=False),
    "No exchange": replace(PAPER, exchange="none"),
    "No pretraining": replace(PAPER, embeddings="random"),
    "Randomised response for Eq. 4": replace(PAPER, decoys="flipped"),
}
SWEEPS = {
    **{f"ε = {epsilon}": replace(PAPER, literal_epsilon=epsilon) for epsilon in (0.5, 2, 8)},
    **{f"μ = {mu}": replace(PAPER, training=Training(mu=mu)) for mu in (0.1, 0.3, 0.7)},
    f"{NEIGHBOURS} neighbours of each kind": replace(PAPER, neighbours=NEIGHBOURS),
}


@dataclass(frozen=True)
class Experiments:
    test: Runs
    tuning: Runs  # on a slice of train

    def table_2(self) -> Iterator[str]:
        yield from _heading("Table 2", "Recall@10", "NDCG@10", "Recall@20", "NDCG@20")
        with_head, by_score = self.test.run(PAPER)
        yield _accuracy("DecKG, with the head", with_head)
        yield _accuracy("DecKG, by the score alone", by_score)
        settings = {name: self._best(options) for name, options in BASELINES.items()}
        for name, baseline in settings.items():
            yield _accuracy(name, *self.test.run(baseline))
        for name, figures in PUBLISHED.items():
            yield _row(f"{name}, as published", *(f"{figure:.4f}" for figure in figures))
        for name, baseline in settings.items():
            gain = _gain(with_head, *self.test.run(baseline))
            yield f"\nRecall@20 of DecKG with the head, less that of {name} ({baseline}): {gain}"

    def ablations(self) -> Iterator[str]:
        return _contrasts("Ablations", self.test, ABLATIONS)

    def sweeps(self) -> Iterator[str]:
        return _contrasts("Sweeps", self.test, SWEEPS)

    def exchanges(self) -> Iterator[str]:
        candidates = _distillations(self.tuning)
        parameters = self._best([replace(PAPER, exchange=exchange) for exchange in PARAMETERS])
        chosen = candidates.index(self._best(candidates))
        for title, runs in (("Exchanges, on a slice of train", self.tuning), ("Exchanges", self.test)):
            rows = {"Parameters": parameters, "Distillation": _distillations(runs)[chosen]}
            yield from _contrasts(title, runs, rows)
        temperature, strength = DISTILLATIONS[chosen]
        yield f"\nChosen: {parameters.exchange}; Distillation({temperature=}, {strength=})"

    def _best(self, options: Sequence[Entry]) -> Entry:
        if len(options) == 1:
            return options[0]
        return max(options, key=lambda option: self.tuning.run(option)[0]["recall@20"].mean())


def _distillations(runs: Runs) -> list[Method]:
    references = runs.busiest(REFERENCES)
    return [replace(PAPER, exchange=Distillation(references, *settings)) for settings in DISTILLATIONS]


def _contrasts(title: str, runs: Runs, methods: Mapping[str, Method]) -> Iterator[str]:
    """Each change is in Recall@20, paired with `paper`."""
    yield from _heading(title, "With the head", "Change", "By the score alone", "Change")
    for name, method in {"DecKG": PAPER, **methods}.items():
        cells = []
        for figures, usual in zip(runs.run(method), runs.run(PAPER), strict=True):
            cells.append(f"{figures['recall@20'].mean():.4f} / {figures['ndcg@20'].mean():.4f}")
            cells.append("" if method is PAPER else _gain(figures, usual))
        yield _row(name, *cells)


def _accuracy(name: str, figures: Figures) -> str:
    estimates = (Estimate.of(figures[metric]) for metric in METRICS)
    return _row(name, *(f"{e.mean:.4f} ± {e.high - e.mean:.4f}" for e in estimates))


def _gain(figures: Figures, other: Figures) -> str:
    gain = Estimate.of(figures["recall@20"] - other["recall@20"])
    return f"{gain.mean:+.4f} ± {gain.high - gain.mean:.4f}"


def _heading(title: str, *columns: str) -> list[str]:
    return [f"\n## {title}\n", _row("", *columns), "|---" * (1 + len(columns)) + "|"]


def _row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"
