"""Hold some of a check-in table back."""

import numpy as np

from deckg.pack.catalogue import entity_keys
from deckg_server.catalogue.tables import CheckIns, select

__all__ = ["select", "split"]


def split(check_ins: CheckIns, share: float = 0.2, seed: int = 0) -> tuple[CheckIns, CheckIns]:
    """Hold back the latest `share`; without times, that share of the pairs of person and place."""
    if check_ins.times is not None:
        held = check_ins.times > np.nanquantile(check_ins.times, 1 - share)
    else:
        pairs = zip(check_ins.people, check_ins.places, strict=True)
        held = entity_keys(f"{seed}:{person}:{place}" for person, place in pairs) < share * 2.0**64
    return select(check_ins, ~held), select(check_ins, held)
