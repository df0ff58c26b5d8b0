"""Give a real `Device` what a simulated one has."""

import math
from contextlib import closing
from pathlib import Path

from deckg import Device, wire
from deckg.home import HomeFolder
from deckg.store import check_ins, learning, tallies
from deckg_server.simulation.fleet import Fleet


def real_device(fleet: Fleet, device: int | None, folder: Path, pack: bytes) -> Device:
    """A device in `folder` with the same history and messages, not yet refined. None is a newcomer."""
    with closing(HomeFolder(folder)) as home, (store := home.store).transaction():
        home.install(pack)
        for tag, counts in fleet.tallies.items():
            tallies.keep_counts(store, tag, wire.encode(counts))
        if device is not None:
            visits = fleet.visits[device]
            for row, at, offset in zip(
                visits.places, visits.times.tolist(), visits.offsets.tolist(), strict=True
            ):
                when = None if math.isnan(at) else check_ins.local_time(at, offset)
                check_ins.add(store, fleet.pack.catalogue.ids[row], None, when)
            learning.keep_subgraph(store, fleet.subgraph(device))
            for peer in fleet.paired(device):
                learning.keep_gradient(store, f"{peer:09}", fleet.gradients[peer])
            for tag in fleet.inputs(device).contributed:
                home.ledger.release_tally(
                    home.pack(), tag, "the simulator", lambda *_: b"", fleet.districts == 1
                )
    return Device(folder)
