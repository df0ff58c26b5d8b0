"""Hold some of a check-in table back."""

from dataclasses import replace
from itertools import compress
from typing import Any, TypeVar

import numpy as np

from deckg.arrays import Mask
from deckg.pack.catalogue import entity_keys
from deckg_server.catalogue import CheckIns, Places

Table = TypeVar("Table", CheckIns, Places)


def select(table: Table, kept: Mask) -> Table:
    """Some of a table's rows."""

    def column(values: Any) -> Any:
        return list(compress(values, kept.tolist())) if isinstance(values, list) else values[kept]

    return replace(
        table, **{name: column(values) for name, values in vars(table).items() if values is not None}
    )


def split(check_ins: CheckIns, share: float = 0.2, seed: int = 0) -> tuple[CheckIns, CheckIns]:
    """Hold back the latest `share`; without times, that share of the pairs of person and place."""
    if check_ins.times is not None:
        held = check_ins.times > np.nanquantile(check_ins.times, 1 - share)
    else:
        pairs = zip(check_ins.people, check_ins.places, strict=True)
        held = entity_keys(f"{seed}:{person}:{place}" for person, place in pairs) < share * 2.0**64
    return select(check_ins, ~held), select(check_ins, held)
