"""A study as one HTML page that runs no script and loads nothing."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import astuple
from itertools import pairwise
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

import numpy as np

from deckg.arrays import Floats
from deckg_server.evaluation.metrics import Estimate
from deckg_server.report import glossary, plots
from deckg_server.report.markup import table, tag
from deckg_server.report.scores import estimate
from deckg_server.report.study import FIGURE, NO_NOISE, Study
from deckg_server.simulation.methods import METHODS

FIGURES = {"recall@10": "Recall@10", "ndcg@10": "NDCG@10", "recall@20": "Recall@20", "ndcg@20": "NDCG@20"}
PLOTTED = ("recall@20", "ndcg@20")
NEXT = {"acc@1": "Acc@1", "acc@10": "Acc@10", "mrr": "MRR@20", "new acc@10": "Acc@10, new places"}
GROUPS = 5  # by length of history, at most
SMALLEST_GROUP = 20


def render(study: Study) -> bytes:
    title = f"DecKG on {study.city}"
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag(
            "meta",
            http_equiv="Content-Security-Policy",
            content="default-src 'none'; style-src 'unsafe-inline'",
        ),
        tag("title", title),
        tag("style", Path(__file__).with_name("style.css").read_text("utf-8")),
    )
    parts = (_setting, _sizes, _methods, _next_visit, _lengths, _epsilon, _traffic)
    sections = (tag("section", *part(study)) for part in parts)
    body = tag("body", tag("header", tag("h1", title), *_summary(study)), tag("main", *sections))
    page = tostring(tag("html", head, body, lang="en"), encoding="unicode", method="html")
    return f"<!doctype html>\n{page}\n".encode(errors="replace")


def _summary(study: Study) -> Iterator[Element]:
    yield tag("p", f"Should you deploy? {study.advice.answer}", class_="answer")
    yield tag("p", study.advice.reason)
    yield from (tag("p", remark, class_="remark") for remark in study.remarks)
    captions = {
        study.lead: "Sharing privately",
        "alone": "Sharing nothing",
        NO_NOISE: "Sharing, if there were no noise",
        "popularity": "A server that tracks everyone",
    }
    tiles = (
        tag(
            "div",
            plots.key(name),
            tag("b", f"{np.nanmean(study.scores[name][FIGURE]):.1%}"),
            tag("small", what),
        )
        for name, what in captions.items()
    )
    yield tag("div", *tiles, class_="tiles")
    against = (
        f"{name} is {_comparison(estimate(study.gains(name, 'popularity')))} that list"
        for name in ("alone", study.lead)
    )
    cost = estimate(study.gains(NO_NOISE, study.lead))
    yield tag(
        "p",
        "Each figure is the share of a person's later new places that were among their 20 picks (Recall@20). "
        f"The server that tracks everyone offers the most visited places; {', and '.join(against)}. "
        + _cost_of_noise(cost),
    )


def _setting(study: Study) -> Iterator[Element]:
    who = f"All {study.scored:,} people who have a new place to find are scored."
    if study.scored < len(study.lengths):
        who = (
            f"Of the {len(study.lengths):,} people who have a new place to find, a random sample of "
            f"{study.scored:,} is scored, the same for every method. Everyone takes part in the exchange."
        )
    gains = np.nanmean(study.gains(study.lead, "alone"), axis=1)
    yield tag("h2", "What was simulated")
    yield tag(
        "p",
        f"One device for each of {study.people:,} people, with {study.check_ins:,} check-ins in a catalogue "
        f"of {study.places:,} places. Another {study.held_back:,} are held back: {study.split}. {who}",
    )
    yield tag(
        "p",
        f"Noise, circles and drop-outs are left to chance, so {study.lead} was run {len(gains)} times (seed "
        f"{study.seed}). Its Recall@20 differed from alone by {gains.min():+.3f} in the worst run and by "
        f"{gains.max():+.3f} in the best. Figures are means over runs. The range beside each is a 95% "
        "interval, which allows for the luck of the runs and for who happens to be in the file.",
    )


def _sizes(study: Study) -> Iterator[Element]:
    gains = {size: estimate(ours[FIGURE] - alone[FIGURE]) for size, (ours, alone) in study.by_size.items()}
    yield tag("h2", "Gain against the size of the fleet")
    yield tag(
        "p",
        f"What {study.lead} adds to Recall@20 if only some of these people take part. Each run of a smaller "
        "fleet draws its members afresh, and compares them with themselves alone. Where a range includes 0, "
        "these check-ins cannot show that sharing helps at that size.",
    )
    stops = [f"{size:,}" for size in gains]
    yield _pair(
        [plots.lines("Gain in Recall@20", "Devices", stops, {study.lead: [*gains.values()]}, signed=True)]
    )
    yield table(
        ["Devices", study.lead, "The same people alone", "Gain"],
        (
            [
                f"{size:,}",
                _mean(ours[FIGURE]),
                _mean(np.where(np.isnan(ours[FIGURE]), np.nan, alone[FIGURE])),
                _cell(gains[size], signed=True),
            ]
            for size, (ours, alone) in study.by_size.items()
        ),
    )


def _methods(study: Study) -> Iterator[Element]:
    yield tag("h2", "Finding new places")
    yield _pair(
        plots.bars(FIGURES[figure], {name: estimate(s[figure]) for name, s in study.scores.items()})
        for figure in PLOTTED
    )
    yield table(
        ["Method", *FIGURES.values(), "Gain over alone"],
        (
            [plots.key(name), *map(_mean, (scores[f] for f in FIGURES)), _over_alone(study, name)]
            for name, scores in study.scores.items()
        ),
    )
    yield _terms({name: glossary.METHODS[name] for name in study.scores if name in glossary.METHODS})
    yield _terms(glossary.NEW_PLACES)


def _next_visit(study: Study) -> Iterator[Element]:
    yield tag("h2", "Foreseeing the next visit")
    if not study.next_visit:
        yield tag("p", "This needs held-back check-ins with times, and there are none.")
        return
    people, check_ins = study.next_visit_size
    yield tag(
        "p",
        f"For each of {people:,} people drawn at random, a simulated device lives through their first "
        f"held-back check-ins ({check_ins:,} in all), and is asked before each where its owner will go. "
        "The baseline, frequency, offers the owner's most visited places. This is one run, so its "
        "ranges allow for the people and not for the noise.",
    )
    yield _pair(
        plots.bars(NEXT[figure], {name: e for name, row in study.next_visit.items() if (e := row[figure])})
        for figure in ("acc@1", "acc@10")
    )
    yield table(
        ["Method", *NEXT.values()],
        ([plots.key(name), *(_cell(row[f]) for f in NEXT)] for name, row in study.next_visit.items()),
    )
    yield _terms(glossary.NEXT_VISIT)


def _lengths(study: Study) -> Iterator[Element]:
    scored = ~np.isnan(study.scores["alone"][FIGURE][0])
    lengths = study.lengths[scored]
    count = min(max(len(lengths) // SMALLEST_GROUP, 1), GROUPS)
    ends = np.unique(np.quantile(lengths, np.arange(1, count + 1) / count, method="lower"))
    groups = {}
    for low, high in pairwise([-1, *ends.tolist()]):
        inside = scored & (study.lengths > low) & (study.lengths <= high)
        least = study.lengths[inside].min()
        groups[f"{least}–{high}" if least < high else str(high)] = inside
    shown = (study.lead, "alone", "popularity")
    yield tag("h2", "By length of history")
    yield tag(
        "p", "People are grouped by how many different places their device knows. The table is Recall@20."
    )
    yield _pair(
        plots.lines(
            FIGURES[figure],
            "Places in the history",
            list(groups),
            {name: [estimate(study.scores[name][figure][:, g]) for g in groups.values()] for name in shown},
        )
        for figure in PLOTTED
    )
    yield table(
        ["Method", *(f"{label} places ({inside.sum():,} people)" for label, inside in groups.items())],
        (
            [plots.key(name), *(_mean(scores[FIGURE][:, inside]) for inside in groups.values())]
            for name, scores in study.scores.items()
        ),
    )


def _epsilon(study: Study) -> Iterator[Element]:
    limit, curve = METHODS["private"].budget.total, study.by_epsilon
    yield tag("h2", "Accuracy against ε")
    yield tag(
        "p",
        f"ε bounds all that a device ever gives away about one place, and lower is more private. No device "
        f"allows more than the default, {limit:g}. An owner can lower it, and here all owners do.",
    )
    yield _pair(
        plots.lines(
            FIGURES[figure],
            "ε",
            [f"{epsilon:g}" for epsilon in curve],
            {
                "alone": [estimate(study.scores["alone"][figure])] * len(curve),
                "private": [estimate(scores[figure]) for scores in curve.values()],
            },
        )
        for figure in PLOTTED
    )
    yield table(
        ["ε", *FIGURES.values()],
        (
            [f"{epsilon:g}" + " (default)" * (epsilon == limit), *(_mean(scores[f]) for f in FIGURES)]
            for epsilon, scores in curve.items()
        ),
    )


def _traffic(study: Study) -> Iterator[Element]:
    yield tag("h2", "Bytes sent")
    yield tag(
        "p",
        "In a sync, a device sends the server decoy places and gets part of the city's graph. The exchange "
        "is what it shares with other devices. "
        "These are a device's means for one of each, from the encoded messages, without TLS, "
        "HTTP or calls made while waiting. With tallies, the exchange is a real private sum as large as "
        "the fleet's largest circle, and then every tally. Each device also fetches the pack, "
        f"{_bytes(study.pack_bytes)}.",
    )
    totals = {
        "Sent": {name: t.sync_sent + t.exchange_sent for name, t in study.traffic.items()},
        "Received": {name: t.sync_received + t.exchange_received for name, t in study.traffic.items()},
    }
    yield _pair(
        plots.bars(title, {name: Estimate(n, n, n) for name, n in sizes.items()}, _bytes)
        for title, sizes in totals.items()
    )
    yield table(
        ["Method", "Sync, sent", "Sync, received", "Exchange, sent", "Exchange, received"],
        ([plots.key(name), *map(_bytes, astuple(traffic))] for name, traffic in study.traffic.items()),
    )


def _pair(figures: Iterable[Element]) -> Element:
    return tag("div", *figures, class_="plots")


def _terms(meanings: Mapping[str, str]) -> Element:
    return tag(
        "dl", *(part for term, text in meanings.items() for part in (tag("dt", term), tag("dd", text)))
    )


def _over_alone(study: Study, name: str) -> Element:
    return _cell(None if name == "alone" else estimate(study.gains(name, "alone")), signed=True)


def _comparison(gain: Estimate) -> str:
    return (
        "better than" if gain.low > 0 else "worse than" if gain.high < 0 else "not measurably different from"
    )


def _cost_of_noise(cost: Estimate) -> str:
    if not math.isfinite(cost.high) or cost.low == cost.high:
        return "These check-ins cannot show what the noise costs."
    return (
        f"Without the noise that keeps visits private, the share changes by {100 * cost.mean:+.1f} points "
        f"({100 * cost.low:+.1f} to {100 * cost.high:+.1f}), so "
        + ("that is what privacy costs." if cost.low > 0 else "no cost of privacy shows here.")
    )


def _mean(values: Floats) -> Element:
    return _cell(estimate(values))


def _cell(value: Estimate | None, signed: bool = False) -> Element:
    """A share, or with `signed` a difference of two. An interval ends where such values do."""
    if value is None:
        return tag("span", "–")
    form, least = ("+.3f", -1) if signed else (".3f", 0)
    low, high = max(value.low, least), min(value.high, 1)
    span = f"{low:{form}} to {high:{form}}" if math.isfinite(value.high) else "one person"
    return tag("span", f"{value.mean:{form}} ", tag("small", span))


def _bytes(count: float) -> str:
    unit, size = ("MB", 1e6) if count >= 999_500 else ("kB", 1e3) if count >= 999.5 else ("B", 1)
    return f"{float(f'{count / size:.3g}'):g} {unit}"
