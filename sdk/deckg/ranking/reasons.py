"""Why a place was picked, in a few words: the signal that did the most for it."""

import numpy as np

from deckg.arrays import Floats
from deckg.pack.catalogue import CATEGORY_SEPARATOR, Catalogue, Edge
from deckg.ranking import discovery, habit

_CLOSE = "Close to places that you go to"
_ALIKE = "Like places that you go to"
_PROMINENT = "The kind of place that people seek out"
_SENTENCES = {
    "segments": _CLOSE,
    "within_150m": _CLOSE,
    "within_600m": _CLOSE,
    "link": _ALIKE,
    "pretrained": _ALIKE,
    "propagated": _ALIKE,
    "category": "You like {category}",
    "category_group": "You like {group}",
    "top_category": "You like {top}",
    "brand": "You go to {brand} elsewhere",
    "like_minded": "Popular with people who go where you go",
    "everyone": "Popular across the city",
    "paired": "Someone you paired with goes here",
}
_DISTINCT = list(dict.fromkeys(_SENTENCES.values()))
# (S, sentences) which signals speak for which sentence.
_SPEAKS = np.array(
    [[_SENTENCES.get(signal) == s for s in _DISTINCT] for signal in discovery.SIGNALS], np.float32
)
_WORTH_SAYING = 0.25  # log-odds
_OFTEN = float(habit.scaled(1.0))


def for_new_place(catalogue: Catalogue, row: int, terms: Floats, has_history: bool) -> str:
    """`terms` is (S,) each signal times its weight."""
    support: list[float] = (terms @ _SPEAKS).tolist()
    if max(support) < _WORTH_SAYING:
        if catalogue.featured[row] > 0:
            return "Featured by the city's guide"
        return _PROMINENT if catalogue.prominence[row] > 0 else "Somewhere new to try"
    sentence = _DISTINCT[support.index(max(support))]
    if not has_history and sentence == _SENTENCES["like_minded"]:
        return _SENTENCES["everyone"]
    if "{" not in sentence:
        return sentence
    edges = {"category": Edge.CATEGORY, "group": Edge.GROUP, "top": Edge.TOP, "brand": Edge.BRAND}
    labels = {name: catalogue.label(edge, row) or "" for name, edge in edges.items()}
    return sentence.format_map({name: label.split(CATEGORY_SEPARATOR)[-1] for name, label in labels.items()})


def for_known_place(signals: Floats, visits: int) -> str:
    """`signals` is (S,) of the habit head."""
    value = dict(zip(habit.SIGNALS, signals.tolist(), strict=True))
    if value["this_hour"] > _OFTEN:
        return "You often go here at about this time"
    if value["follows"] > _OFTEN and not value["last"]:
        return "You often go here after the last place that you visited"
    return "You have been here once" if visits == 1 else f"You have been here {visits} times"


def with_distance(reason: str, metres: float) -> str:
    if not np.isfinite(metres):
        return reason
    return (
        f"{reason}; {metres / 1000:.1f} km away"
        if metres >= 995
        else f"{reason}; {round(metres, -1):.0f} m away"
    )
