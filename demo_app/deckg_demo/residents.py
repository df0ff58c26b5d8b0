"""Generated people: a past for their devices, and later visits that are held back to score them."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from deckg import Device
from deckg.pack.catalogue import Catalogue
from deckg.pack.hours import open_at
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
    device: Device
    past: list[tuple[str, datetime]]  # when they set out for each place, on the city's clock
    held_back: set[str]  # places that no device is told of
    device_name: str = ""  # given on joining

    def move_in(self, link: str, catalogue: Catalogue) -> None:
        device = self.device
        device.join(link)
        self.device_name = device.status().name or ""
        now = device.now().replace(tzinfo=None)
        for place_id, wanted in self.past:
            if at := _when_open(catalogue, place_id, wanted, now):
                device.check_in(place_id, at=at)
        device.sync()
        device.refine()


def _when_open(catalogue: Catalogue, place_id: str, wanted: datetime, now: datetime) -> datetime | None:
    """The past time nearest to `wanted`, within a week, at which the place is not known to be closed."""
    row = catalogue.row(place_id)
    times = (wanted + timedelta(hours=sign * hours) for hours in range(7 * 24) for sign in (-1, 1))
    return next((at for at in times if at < now and open_at(catalogue, row, at) is not False), None)


def invent_residents(
    places: Places, count: int, seed: int, device_of: Callable[[str], Device]
) -> list[Resident]:
    """Their pasts end yesterday, so that habits are fresh. `device_of` gives a name its device."""
    past, later = split(generate_residents(places, count, VISITS, seed), HELD_BACK)
    assert past.times is not None
    times = [datetime.fromtimestamp(time, UTC).replace(tzinfo=None) for time in past.times.tolist()]
    shift = datetime.now(UTC).date() - max(times).date() - timedelta(days=1)
    visits = list(zip(past.people, past.places, times, strict=True))
    return [
        Resident(
            name,
            device_of(name),
            [(place, at + shift) for who, place, at in visits if who == person],
            held_back,
        )
        for name, (person, held_back) in zip(NAMES, sorted(places_by_person(later).items()), strict=False)
    ]
