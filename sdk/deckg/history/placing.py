"""Deciding which place each stored source is, as far as that can be done without the owner."""

import math
from collections.abc import Collection
from dataclasses import replace
from datetime import datetime

import numpy as np

from deckg.geography import Position
from deckg.history import say
from deckg.history.matching import Match, Matcher, Stay
from deckg.pack.catalogue import Catalogue
from deckg.store import Store, check_ins, sources
from deckg.store.sources import SETTLED, Source, Verdict

STAYS_READ = 40  # of each source


def store_position(store: Store, catalogue: Catalogue | None, position: Position, at: datetime) -> int:
    """A check-in by position alone is matched as an imported one is. Returns its id."""
    source = sources.add(store, Source(*position))
    check_in = check_ins.add_from_source(store, source, position, at)
    if catalogue is not None:
        match_sources(store, catalogue, only=[source])
    return check_in


def match_sources(store: Store, catalogue: Catalogue, only: Collection[int] | None = None) -> None:
    """Match every source that is not settled, or `only` some. Call it when a pack or new visits arrive."""

    def decide(number: int, match: Match) -> None:
        ids = [catalogue.ids[row] for row in match.candidates]
        sources.set_candidates(store, number, ids)
        sources.decide(
            store, number, match.verdict, ids[0] if match.verdict in (*SETTLED, Verdict.POSITION) else None
        )

    say.match_to_added(store, catalogue, only)
    if not any(sources.unsettled(store, only)):
        return
    matcher = Matcher(catalogue)
    for number, source, _ in sources.unsettled(store, only):
        if source.private or source.sensitive:
            named = matcher.by_id_or_name(replace(source, private=False, sensitive=False))
            if named and named.verdict in SETTLED:
                sources.set_named_place(store, number, catalogue.ids[named.candidates[0]])
        if (match := matcher.by_id_or_name(source)) and match.verdict in SETTLED:
            decide(number, match)

    familiar = np.isin(np.arange(len(catalogue)), catalogue.rows(check_ins.places(store, confirmed=True)))
    matcher.learn(familiar, np.array(sources.homes(store), float).reshape(-1, 2))
    for number, source, place_id in sources.unsettled(store, only):
        if place_id and catalogue.rows([place_id])[0] < 0:
            continue  # its place has closed, which does not make it the shop next door
        stays = [
            Stay(datetime.fromtimestamp(at, catalogue.clock) if at else None, minutes or math.nan, checked_in)
            for at, minutes, checked_in in check_ins.stays(store, number, STAYS_READ)
        ]
        decide(number, matcher.by_id_or_name(source) or matcher.by_position(source, stays))
