"""Ways to make a device speak, and to see what it said."""

import subprocess
from types import SimpleNamespace

import numpy as np

from deckg import wire
from deckg.privacy.ledger import Ledger
from deckg.protocol.noise import Budget, keyed_generator
from harness.folders import gradient_of, opened


def ordinary(pack, count):
    """Ids of places that may be sent."""
    return sorted(pack.catalogue.ids[row] for row in np.flatnonzero(~pack.catalogue.withheld))[:count]


def visit(device, place_ids):
    for place_id in place_ids:
        device.check_in(place_id)


def tally(ledger, pack, tag, one_district=False):
    """The ids in a round's input, with no noise or mask over them."""
    body = ledger.release_tally(
        pack, tag, "a circle", lambda ones, *_: ones.astype(np.uint8).tobytes(), one_district
    )
    assert len(body) == len(pack.catalogue)
    return sorted(pack.catalogue.ids[row] for row in np.flatnonzero(np.frombuffer(body, np.uint8)))


def _seeded(device):
    return Ledger(opened(device).store, lambda: keyed_generator(bytes(32))), opened(device).pack()


def sync_request(device, tag, one_district=False):
    """Under fixed noise, as are the others: equal only for devices whose places count alike."""
    ledger, pack = _seeded(device)
    return ledger.release_sync(pack, tag, "the server", 1 if one_district else pack.districts.most)


def round_input(device, tag, one_district=False):
    """With `one_district`, every coin just misses for a place that pays ε 3. So those that show pay more."""
    ledger, pack = _seeded(device)
    if one_district:
        coin = Budget().without_vote().inclusion(Budget().tally) + 1e-6
        ledger = Ledger(opened(device).store, lambda: SimpleNamespace(random=lambda n: np.full(n, coin)))
    return tally(ledger, pack, tag, one_district)


def gradient(device, tag, one_district=False):
    return wire.encode(gradient_of(device))


def utterances(device, tag=b"seeded"):
    return sync_request(device, tag), round_input(device, tag)


def on_disk(device):
    """Read by another process: closing a descriptor here would drop SQLite's locks."""
    public = ("city.pack", "pack.cache")
    files = [file for file in device.home.rglob("*") if file.is_file() and file.name not in public]
    return subprocess.run(["cat", *files], check=True, capture_output=True).stdout


def confide(device, name="Kitchen"):
    opened(device).ledger.record_gradient(opened(device).pack(), gradient_of(device), name.lower(), name)
