"""Ways to make a device speak, and to see what it said."""

import numpy as np

from deckg.privacy.ledger import Ledger
from deckg.privacy.noise import keyed_generator


def ordinary(pack, count):
    """Ids of places that are not sensitive."""
    return sorted(pack.catalogue.ids[row] for row in np.flatnonzero(~pack.catalogue.sensitive))[:count]


def visit(device, place_ids):
    for place_id in place_ids:
        device.check_in(place_id)


def tally(ledger, pack, tag):
    """The ids in a round's input, with no noise or mask over them."""
    body = ledger.release_tally(pack, tag, "a circle", lambda ones, rng: ones.astype(np.uint8).tobytes())
    assert len(body) == len(pack.catalogue)
    return sorted(pack.catalogue.ids[row] for row in np.flatnonzero(np.frombuffer(body, np.uint8)))


def utterances(device, tag=b"seeded"):
    """A sync and a round's input under fixed noise: equal only for devices whose places count alike."""
    ledger, pack = Ledger(device._home.store, lambda: keyed_generator(bytes(32))), device._home.pack()
    return ledger.release_sync(pack, tag, "the server", pack.districts.most), tally(ledger, pack, tag)
