"""The coordinator's side of a run. It collects each private sum, and holds no check-ins."""

import logging
from collections.abc import Callable, Iterable, Mapping

import numpy as np
from msgspec import Struct

from deckg.arrays import Array
from deckg.errors import ProtocolError
from deckg.protocol.private_sum import Collector, Step
from deckg_server.federation.inputs.plan import Plan
from deckg_server.federation.rounds.journal import Journal
from deckg_server.federation.rounds.messages import Header, Question, Reply
from deckg_server.federation.sums.contributions import Total, finished

Ask = Callable[[Mapping[str, Question]], Iterable[Reply]]
"""Puts one question to each member, by name, and waits until all have replied."""

log = logging.getLogger(__name__)


class Progress(Struct, frozen=True):
    """All that has to survive a restart. Members repeat their stored answers to an unfinished round."""

    round: int = 0
    total: Total | None = None
    tally: Array | None = None  # the first total, if it carries noise
    done: bool = False


def coordinate(plan: Plan, ask: Ask, journal: Journal) -> Progress:
    """Run rounds until the members need no more."""
    progress = journal.get("progress", Progress) or Progress()
    while not progress.done:
        number, tally = progress.round, progress.tally
        total = _round(plan, ask, number, progress.total)
        if total and plan.privacy and number == 0:
            tally = total.values
        progress = Progress(number + 1, total, tally) if total else Progress(number, None, tally, True)
        journal.put("progress", progress)
    return progress


def _round(plan: Plan, ask: Ask, number: int, last: Total | None) -> Total | None:
    replies = list(ask(dict.fromkeys(plan.members, Question(number, Step.ADVERTISE, total=last))))
    headers = {reply.header for reply in replies}
    if len(headers) != 1:
        raise ProtocolError(
            "the members disagree on the next sum; give them all the same release of DecKG,"
            " and write a new plan"
        )
    if (header := headers.pop()) is None:
        return None
    log.info("Round %d: %s", number + 1, header.purpose)
    return finished(_add_up(plan, ask, number, header, replies), header.finish)


def _add_up(plan: Plan, ask: Ask, number: int, header: Header, replies: Iterable[Reply]) -> Array:
    collector = Collector(header.context(plan, number))
    while True:
        for reply in replies:
            collector.receive(reply.body, plan.keys)
        collector.advance()
        if (step := collector.step) is Step.DONE:
            return np.divide(collector.total(), header.scale, dtype=f"f{header.bits // 8}").reshape(
                header.shape
            )
        replies = ask(
            {name: Question(number, step, collector.question(key)) for name, key in plan.members.items()}
        )
