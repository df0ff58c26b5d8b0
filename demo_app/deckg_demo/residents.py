"""Generated people: a past for their devices, and later visits that are held back to score them."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from deckg import Device
from deckg_server.catalogue import Places
from deckg_server.evaluation.metrics import places_by_person
from deckg_server.evaluation.splits import split
from deckg_server.simulation.town import generate_residents

VISITS = 100
HELD_BACK = 0.5
NAMES = (  # noqa: SIM905
    "Ada Bruno Chen Dara Elif Femi Greta Hugo Ines Jonas Kira Luca Maya Noor Oskar Priya Quinn Rosa Sami "
    "Tove Uma Vik Wanda Xena Yuki Zane Amir Bea Cosmo Dalia Emil Freya Gus Hana Ivo Juno Kofi Lena Milo Nina"
).split()


@dataclass(eq=False)
class Resident:
    name: str
    past: list[tuple[str, datetime]]
    held_back: set[str]  # places that no device is told of
    device: Device = field(init=False)
    device_name: str = ""  # given on joining

    def move_in(self, device: Device, link: str) -> None:
        self.device = device
        device.join(link)
        self.device_name = device.status().name or ""
        for place_id, at in self.past:
            device.check_in(place_id, at=at)
        device.sync()
        device.refine()


def invent_residents(places: Places, count: int, seed: int) -> list[Resident]:
    """Their pasts end yesterday, so that habits are fresh."""
    past, later = split(generate_residents(places, count, VISITS, seed), HELD_BACK)
    assert past.times is not None
    times = [datetime.fromtimestamp(time, UTC).replace(tzinfo=None) for time in past.times.tolist()]
    shift = datetime.now(UTC).date() - max(times).date() - timedelta(days=1)
    visits = list(zip(past.people, past.places, times, strict=True))
    return [
        Resident(name, [(place, at + shift) for who, place, at in visits if who == person], held_back)
        for name, (person, held_back) in zip(NAMES, sorted(places_by_person(later).items()), strict=False)
    ]
