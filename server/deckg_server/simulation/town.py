"""A generated town and generated residents, for the demo, the tests and the benchmarks."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from deckg.geography import points, squared_distances
from deckg.pack.catalogue import entity_keys
from deckg.pack.kinds import is_sensitive
from deckg_server.catalogue import CheckIns, Places, appeal
from deckg_server.catalogue.details import Details

CENTRE = (59.0, 20.0)  # open sea, so that the town is taken for no real one
METRES_PER_DEGREE = 111_195
START = datetime(2026, 1, 5, tzinfo=UTC).timestamp()
PLACE_HEADER = ("place_id", "name", "category", "brand", "opening_hours", "lat", "lon", "tags")


@dataclass(frozen=True)
class _Kind:
    category: str
    noun: str
    share: float
    hours: str = ""
    brands: tuple[str, ...] = ()


_KINDS = (
    _Kind("Food > Café", "Café", 12, "07:00-19:00", ("Daily Bean", "Copper Kettle")),
    _Kind("Food > Bakery", "Bakery", 5, "06:00-16:00", ("First Loaf",)),
    _Kind("Food > Restaurant > Pizza", "Pizzeria", 6, "11:00-22:00", ("Stone Oven",)),
    _Kind("Food > Restaurant > Noodles", "Noodle House", 5, "11:00-22:00"),
    _Kind("Food > Restaurant > Seafood", "Fish Kitchen", 4, "12:00-23:00"),
    _Kind("Food > Restaurant > Vegetarian", "Green Table", 4, "11:00-21:00"),
    _Kind("Nightlife > Pub", "Arms", 7, "15:00-01:00"),
    _Kind("Nightlife > Wine Bar", "Cellar", 3, "17:00-24:00"),
    _Kind("Nightlife > Music Venue", "Stage", 2, "19:00-02:00"),
    _Kind("Shops > Supermarket", "Market", 7, "07:00-22:00", ("Basket", "Good Harvest")),
    _Kind("Shops > Bookshop", "Books", 3, "Mo-Sa 10:00-18:00"),
    _Kind("Shops > Clothing", "Outfitters", 6, "Mo-Sa 10:00-19:00", ("Thread & Co",)),
    _Kind("Outdoors > Park", "Park", 6),
    _Kind("Outdoors > Viewpoint", "Lookout", 2),
    _Kind("Culture > Museum", "Museum", 2, "Tu-Su 10:00-18:00"),
    _Kind("Culture > Cinema", "Picture House", 2, "14:00-24:00"),
    _Kind("Culture > Library", "Library", 2, "Mo-Sa 09:00-20:00"),
    _Kind("Sport > Gym", "Gym", 4, "06:00-22:00", ("Steady Pulse",)),
    _Kind("Sport > Swimming Pool", "Baths", 1, "06:00-21:00"),
    _Kind("Health > Clinic", "Clinic", 2, "Mo-Fr 08:00-17:00"),
    _Kind("Work > Office", "Works", 4),
)
# The share of each top category's places that have a tag.
_TAGS = {
    "Food": {"Vegan options": 0.25, "Outdoor seating": 0.3, "Wi-Fi": 0.3, "Takeaway": 0.4},
    "Nightlife": {"Outdoor seating": 0.3, "Live music": 0.2, "Dogs welcome": 0.2},
    "Shops": {"Wheelchair access": 0.5},
    "Culture": {"Wheelchair access": 0.7, "Wi-Fi": 0.4},
}
_FIRST = "Old Blue Amber Little Quiet Golden North Silver Merry Crooked Hidden Bright Copper Misty Wild Grand"
_SECOND = (
    "Harbour Willow Lantern Anchor Heron Mill Orchard Bridge Fox Compass Birch Tide Meadow Bell Otter Quay"
)


def generate_town(size: int = 600, seed: int = 0) -> Places:
    """Places that gather in quarters, in a town whose area grows with their number."""
    rng = np.random.default_rng(seed)
    quarters = rng.normal(0, 55 * size**0.5, (max(4, size // 70), 2))
    north, east = (quarters[rng.integers(len(quarters), size=size)] + rng.normal(0, 300, (size, 2))).T
    shares = np.array([kind.share for kind in _KINDS])
    kinds = [_KINDS[i] for i in rng.choice(len(_KINDS), size, p=shares / shares.sum())]
    draws = rng.random(size).tolist()
    brands = [
        k.brands[int(3 * d * len(k.brands))] if k.brands and d < 1 / 3 else ""
        for k, d in zip(kinds, draws, strict=True)
    ]
    words = zip(*(rng.choice(listing.split(), size).tolist() for listing in (_FIRST, _SECOND)), strict=True)
    return Places(
        ids=[f"p{i}" for i in range(size)],
        names=[
            brand or f"{a} {b} {kind.noun}" for brand, (a, b), kind in zip(brands, words, kinds, strict=True)
        ],
        categories=[kind.category for kind in kinds],
        brands=brands,
        segments=[""] * size,
        opening_hours=[kind.hours for kind in kinds],
        lat=np.round(CENTRE[0] + north / METRES_PER_DEGREE, 6),
        lon=np.round(CENTRE[1] + east / METRES_PER_DEGREE / np.cos(np.radians(CENTRE[0])), 6),
        weight=np.ones(size),
        notable=np.zeros(size, bool),
        sensitive=np.zeros(size, bool),
        vouched=np.ones(size, bool),
        details=[Details(_tags(kind, rng)) for kind in kinds],
    )


def _tags(kind: _Kind, rng: np.random.Generator) -> tuple[str, ...]:
    shares = _TAGS.get(kind.category.partition(" > ")[0], {})
    return tuple(tag for tag, share in shares.items() if rng.random() < share)


def generate_residents(places: Places, people: int = 40, visits: int = 80, seed: int = 0) -> CheckIns:
    """Check-ins in any catalogue, by people with two haunts, tastes, habits and an eye for good places."""
    rng = np.random.default_rng(seed)
    categories, category = np.unique(places.categories, return_inverse=True)
    brands, brand = np.unique(places.brands, return_inverse=True)
    draw = np.array([appeal(c) - 2 * is_sensitive(c) for c in categories.tolist()])
    worth = rng.normal(0, 1.3, len(places)) + draw[category] + places.notable
    usual_hour = 8 + entity_keys(categories.tolist()) % 13
    where = points(places.lat, places.lon)
    rows: list[tuple[float, str, str]] = []
    for person in range(people):
        squares = squared_distances(where, where[rng.integers(len(places), size=2)]).min(axis=1)
        liking = (
            worth
            - np.log1p(np.minimum(squares, 1e9) / 600**2)
            + rng.normal(0, 0.9, len(categories))[category]
        )
        liking += (rng.normal(0, 0.9, len(brands)) * (brands != ""))[brand]
        # The order in which this person would come upon places, by the Gumbel trick.
        unseen = np.argsort(-liking - rng.gumbel(size=len(places)))[:visits].tolist()
        seen: list[int] = []
        for day in np.sort(rng.integers(visits, size=visits)).tolist():
            explores = unseen and rng.random() < max(0.35, 6 / (6 + len(seen)))
            seen.append(unseen.pop(0) if explores else seen[rng.integers(len(seen))])
            hour = float(usual_hour[category[seen[-1]]]) + rng.normal(0, 1)
            rows.append(
                (round(START + 3600 * (24 * day + hour)), f"resident-{person + 1}", places.ids[seen[-1]])
            )
    times, who, what = zip(*sorted(rows), strict=True)
    return CheckIns(list(who), list(what), np.array(times, np.float64))


def place_rows(places: Places) -> Iterator[tuple[str | float, ...]]:
    """Under `PLACE_HEADER`."""
    texts = (places.ids, places.names, places.categories, places.brands, places.opening_hours)
    tags = (";".join(details.tags) for details in places.details)
    return zip(*texts, places.lat.tolist(), places.lon.tolist(), tags, strict=True)


def write_places(places: Places, path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([PLACE_HEADER, *place_rows(places)])


def write_check_ins(check_ins: CheckIns, path: Path) -> None:
    assert check_ins.times is not None
    times = (
        datetime.fromtimestamp(time, UTC).replace(tzinfo=None).isoformat()
        for time in check_ins.times.tolist()
    )
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["user_id", "place_id", "time"])
        writer.writerows(zip(check_ins.people, check_ins.places, times, strict=True))
