"""The report's answer to "should I deploy?"."""

from dataclasses import dataclass

from deckg.protocol.disclosures import MIN_CIRCLE
from deckg_server.evaluation.metrics import Estimate

FEWEST_SCORED = 30  # with fewer, a handful of hits decides, and an interval is not to be trusted
WORTH_HAVING = 0.1  # a gain, as a share of what devices find alone


@dataclass(frozen=True)
class Advice:
    answer: str
    reason: str


def advise(gain: Estimate, alone: float, people: int, scored: int) -> Advice:
    """`gain` is that of sharing in Recall@20, and `alone` is the Recall@20 without."""
    if people < MIN_CIRCLE:
        return Advice(
            "Too few people to share.",
            f"A private tally takes {MIN_CIRCLE} devices, and there are {people}. Each learns alone.",
        )
    if scored < FEWEST_SCORED or not alone:
        return Advice(
            "Too few people to tell.",
            f"Only {scored:,} people are scored, and they find too few places for a comparison.",
        )
    mean, low, high = (value / alone for value in (gain.mean, gain.low, gain.high))
    found = (
        f"Devices that share find {abs(mean):.0%} {'more' if mean >= 0 else 'less'} of their owners' new"
        f" places than devices alone, and the true change lies between {low:+.0%} and {high:+.0%}."
    )
    if low > 0:
        return Advice("Yes: sharing helps these people.", found)
    if high < 0:
        return Advice("Not with sharing: these people do better alone.", found)
    if high < WORTH_HAVING:
        return Advice("Sharing makes little difference to these people.", found)
    needed = float(f"{scored * ((high - low) / WORTH_HAVING) ** 2:.1g}")
    return Advice(
        "Too few people to tell.",
        f"{found} Narrowing that to {WORTH_HAVING / 2:.0%} either way would take about {needed:,.0f} people,"
        f" where {scored:,} are scored here.",
    )
