"""Give a real `Device` what a simulated one has."""

from contextlib import closing
from pathlib import Path

from deckg import Device
from deckg.home import Home
from deckg.protocol import wire
from deckg_server.simulation.fleet import Fleet


def real_device(fleet: Fleet, device: int | None, folder: Path, pack: bytes) -> Device:
    """A device in `folder` with the same history and messages, not yet refined. None is a newcomer."""
    with closing(Home(folder)) as home, home.store.transaction() as db:
        home.install(pack)
        for tag, counts in fleet.tallies.items():
            db.execute("INSERT INTO tally_counts VALUES (?, ?)", [tag, wire.encode(counts)])
        if device is not None:
            visits = fleet.visits[device]
            ids = [fleet.pack.catalogue.ids[row] for row in visits.places]
            rows = zip(ids, visits.times.tolist(), visits.offsets.tolist(), strict=True)
            db.executemany("INSERT INTO check_ins (place_id, at, utc_offset) VALUES (?, ?, ?)", rows)
            db.execute("INSERT INTO subgraph VALUES (1, ?)", [fleet.subgraph(device)])
            gradients = [(f"{peer:09}", wire.encode(fleet.gradients[peer])) for peer in fleet.paired(device)]
            db.executemany("INSERT INTO gradients VALUES (?, ?)", gradients)
            for tag in fleet.knowledge(device).contributed:
                home.ledger.release_tally(home.pack(), tag, "the simulator", lambda vector, rng: b"")
    return Device(folder)
