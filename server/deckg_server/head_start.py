"""A head start: an operator's own old check-ins, as a noised number of visitors for each place.

A person adds at most one to a place's count, so one dose of noise makes the counts ε-differentially private
for one place in one person's history. That holds for one draw, so a city keeps the draw and makes no other.
"""

from collections import Counter
from collections.abc import Mapping
from itertools import compress
from pathlib import Path

import numpy as np
from msgspec import Struct

from deckg import wire
from deckg.errors import InputError, ProtocolError, StoreError
from deckg.files import read_at_most
from deckg.pack.format import MAX_UNPACKED_BYTES
from deckg.protocol.disclosures import MIN_CIRCLE
from deckg.protocol.noise import noise_variance, polya_noise
from deckg_server.catalogue import CheckIns, Places, sensitivity

FORMAT = 1
EPSILON = 2.0


class HeadStart(Struct, frozen=True):
    epsilon: float
    visitors: dict[str, float]  # by place id, with noise
    format: int = FORMAT

    @property
    def variance(self) -> float:
        return noise_variance(self.epsilon, 1)


def count_visitors(
    check_ins: CheckIns, places: Places, aliases: Mapping[str, str], rng: np.random.Generator
) -> HeadStart:
    """Every place that is not withheld gets noise, visited or not. `aliases` are other ids of places."""
    ids = list(compress(places.ids, ~sensitivity.withheld(places)))
    countable, visited = set(ids), (aliases.get(place, place) for place in check_ins.places)
    pairs = {pair for pair in zip(check_ins.people, visited, strict=True) if pair[1] in countable}
    if (people := len({person for person, _ in pairs})) < MIN_CIRCLE:
        raise InputError(
            f"a head start takes at least {MIN_CIRCLE} people, and the check-ins have {people} at places of"
            f" this city that are not withheld. They must use the city's ids, such as {places.ids[0]!r},"
            f" and their first is {check_ins.places[0][:60]!r}"
        )
    exact = Counter(place for _, place in pairs)
    noised = np.array([exact[place] for place in ids]) + polya_noise(len(ids), EPSILON, 1, rng)
    return HeadStart(EPSILON, dict(zip(ids, noised.tolist(), strict=True)))


def read_head_start(path: Path) -> HeadStart:
    try:
        kept = wire.decode(read_at_most(path, MAX_UNPACKED_BYTES), HeadStart)
    except ProtocolError as error:
        raise StoreError(f"{path} is damaged ({error}); restore it from a backup") from error
    if kept.format != FORMAT:
        raise StoreError(f"{path} has format {kept.format} and this release reads {FORMAT}; upgrade deckg")
    return kept
