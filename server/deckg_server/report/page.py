"""A study as one HTML page that runs no script and loads nothing."""

import math
from collections.abc import Iterator
from dataclasses import astuple
from itertools import pairwise
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

import numpy as np

from deckg.arrays import Floats
from deckg_server.evaluation.metrics import Estimate
from deckg_server.report import plots
from deckg_server.report.markup import table, tag
from deckg_server.report.study import Study
from deckg_server.simulation.methods import METHODS

FIGURES = {"recall@10": "Recall@10", "ndcg@10": "NDCG@10", "recall@20": "Recall@20", "ndcg@20": "NDCG@20"}
PLOTTED = ("recall@20", "ndcg@20")
NEXT = {"acc@1": "Acc@1", "acc@10": "Acc@10", "mrr": "MRR@20", "new acc@10": "Acc@10, new places"}
GROUPS = 5  # by length of history, at most
SMALLEST_GROUP = 20
ABOUT = {
    "popularity": "The places with the most visitors. It needs everyone's check-ins on one server.",
    "alone": "Each device learns from its own history and the pack.",
    "household": "Random groups of three pair and exchange gradients, which shows them each other's places.",
    "lan": "Random circles of about 32 make private tallies, and pass them all on.",
    "replay": "As private, but lived through in time order on the deployed schedule, with drop-outs.",
    "private": "The default. Circles that the server assigns make private tallies, in one round.",
    "paper": "DecKG as published: its decoys, and gradients to every neighbour. It has no finite ε.",
}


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
    sections = (
        tag("section", *part(study)) for part in (_methods, _next_visit, _lengths, _epsilon, _traffic)
    )
    body = tag("body", tag("header", tag("h1", title), *_summary(study)), tag("main", *sections))
    page = tostring(tag("html", head, body, lang="en"), encoding="unicode", method="html")
    return f"<!doctype html>\n{page}\n".encode(errors="replace")


def _summary(study: Study) -> Iterator[Element]:
    scored = len(study.lengths)
    who = f"All {scored:,} people who have a new place to find are scored."
    if scored < study.scorable:
        who = (
            f"Of the {study.scorable:,} people who have a new place to find, a random sample of {scored:,} "
            "is scored, the same for every method. Everyone takes part in the exchange."
        )
    yield tag(
        "p",
        f"One simulated device for each of {study.people:,} people, with {study.check_ins:,} check-ins in "
        f"a catalogue of {study.places:,} places. Another {study.held_back:,} check-ins are held back: "
        f"{study.split}. {who} Ranges are 95% intervals over people, for one draw of the noise (seed "
        f"{study.seed}).",
    )
    tiles = []
    for name in ("private", "alone", "popularity"):
        recall = study.scores[name]["recall@20"]
        tiles.append(tag("div", plots.key(name), tag("b", f"{recall.mean():.1%}")))
    yield tag("div", *tiles, class_="tiles")
    verdicts = (f"{_verdict(_gain(study, 'private', other))} {other}" for other in ("alone", "popularity"))
    yield tag(
        "p",
        "That is the share of people's later new places that were in their top 20 (Recall@20). "
        f"Here private is {', and '.join(verdicts)}.",
    )
    yield from (tag("p", remark, class_="remark") for remark in study.remarks)


def _methods(study: Study) -> Iterator[Element]:
    yield tag("h2", "Finding new places")
    yield _pair(
        plots.bars(FIGURES[figure], {name: Estimate.of(s[figure]) for name, s in study.scores.items()})
        for figure in PLOTTED
    )
    yield table(
        ["Method", *FIGURES.values(), "Recall@20 over alone, paired"],
        (
            [plots.key(name), *map(_mean, (scores[f] for f in FIGURES)), _over_alone(study, name)]
            for name, scores in study.scores.items()
        ),
    )
    terms = (pair for name in study.scores if name in ABOUT for pair in (("dt", name), ("dd", ABOUT[name])))
    yield tag("dl", *(tag(*term) for term in terms))


def _next_visit(study: Study) -> Iterator[Element]:
    yield tag("h2", "Foreseeing the next visit")
    if not study.next_visit:
        yield tag("p", "This needs held-back check-ins with times, and there are none.")
        return
    people, check_ins = study.next_visit_size
    yield tag(
        "p",
        f"For each of {people:,} people drawn at random, the SDK's own Device lives through their first "
        f"held-back check-ins ({check_ins:,} in all), and is asked before each where its owner will go. "
        "The baseline, frequency, offers the owner's most visited places.",
    )
    yield _pair(
        plots.bars(NEXT[figure], {name: e for name, row in study.next_visit.items() if (e := row[figure])})
        for figure in ("acc@1", "acc@10")
    )
    yield table(
        ["Method", *NEXT.values()],
        ([plots.key(name), *(_cell(row[f]) for f in NEXT)] for name, row in study.next_visit.items()),
    )


def _lengths(study: Study) -> Iterator[Element]:
    lengths = study.lengths
    count = min(max(len(lengths) // SMALLEST_GROUP, 1), GROUPS)
    ends = np.unique(np.quantile(lengths, np.arange(1, count + 1) / count, method="lower"))
    groups = {}
    for low, high in pairwise([-1, *ends.tolist()]):
        inside = (lengths > low) & (lengths <= high)
        groups[f"{lengths[inside].min()}–{high}" if lengths[inside].min() < high else str(high)] = inside
    shown = ("popularity", "alone", "private", "paper")
    yield tag("h2", "By length of history")
    yield tag(
        "p", "People are grouped by how many different places their device knows. The table is Recall@20."
    )
    yield _pair(
        plots.lines(
            FIGURES[figure],
            "Places in the history",
            list(groups),
            {name: [Estimate.of(study.scores[name][figure][g]) for g in groups.values()] for name in shown},
        )
        for figure in PLOTTED
    )
    yield table(
        ["Method", *(f"{label} places ({inside.sum():,} people)" for label, inside in groups.items())],
        (
            [plots.key(name), *(_mean(scores["recall@20"][inside]) for inside in groups.values())]
            for name, scores in study.scores.items()
        ),
    )


def _epsilon(study: Study) -> Iterator[Element]:
    limit, curve = METHODS["private"].budget.total, study.by_epsilon
    yield tag("h2", "Accuracy against ε")
    yield tag(
        "p",
        f"ε bounds all that a device ever gives away about one place. The default is {limit:g}, and an "
        "owner can lower it; here all owners do. No device allows more, so higher values only show what "
        "the noise costs.",
    )
    yield _pair(
        plots.lines(
            FIGURES[figure],
            "ε",
            [f"{epsilon:g}" for epsilon in curve],
            {
                "alone": [Estimate.of(study.scores["alone"][figure])] * len(curve),
                "private": [Estimate.of(scores[figure]) for scores in curve.values()],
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
        "A device's mean for one sync and one round of exchange, from the encoded messages, without TLS, "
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


def _pair(figures: Iterator[Element]) -> Element:
    return tag("div", *figures, class_="plots")


def _gain(study: Study, name: str, over: str) -> Estimate:
    return Estimate.of(study.scores[name]["recall@20"] - study.scores[over]["recall@20"])


def _over_alone(study: Study, name: str) -> Element:
    return _cell(None if name == "alone" else _gain(study, name, "alone"), signed=True)


def _verdict(gain: Estimate) -> str:
    return (
        "better than" if gain.low > 0 else "worse than" if gain.high < 0 else "not measurably different from"
    )


def _mean(values: Floats) -> Element:
    return _cell(Estimate.of(values))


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
