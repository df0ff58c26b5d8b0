"""A generated street in Helsinki, and the files that other apps would write about it."""

import json
from datetime import UTC, datetime, timedelta

from deckg import Fix
from tests.operators import spot

# id, name, category, metres east, opening hours
PLACES = [
    ("kappeli", "Kappeli", "Food > Restaurant", 0, ""),
    ("stage", "Espan lava", "Culture > Bandstand", 14, ""),
    ("lone", "Café Yksin", "Food > Café", 1_000, ""),
    ("twin-a", "Red Shoes", "Shop > Shoes", 2_000, "Mo-Fr 10:00-18:00"),
    ("twin-b", "Blue Shoes", "Shop > Shoes", 2_020, "Mo-Su 10:00-18:00"),
    ("kiosk-a", "R-kioski", "Shop > Kiosk", 3_000, ""),
    ("kiosk-b", "R-kioski", "Shop > Kiosk", 3_060, ""),
    ("hotel", "Hotel Kämp", "Accommodation > Hotel", 4_000, ""),
    ("clinic", "Aava", "Health > Clinic", 5_000, ""),
]
LATER = ("new", "Uusi Museo", "Culture > Museum", 6_000, "")


def stay(east, start="2024-06-14T12:00+03:00", minutes=40, place_id=None, kind="UNKNOWN"):
    end = datetime.fromisoformat(start) + timedelta(minutes=minutes)
    place = {"placeId": place_id or f"g{east}", "semanticType": kind}
    place["placeLocation"] = {"latLng": "{:.7f}°, {:.7f}°".format(*spot(east))}
    return {"startTime": start, "endTime": end.isoformat(), "visit": {"topCandidate": place}}


def swarm(name, east, at=1718356200, category="", venue_id=None):
    lat, lon = spot(east)
    venue = {"id": venue_id or f"v{east}", "name": name, "location": {"lat": lat, "lng": lon}}
    return {"createdAt": at, "timeZoneOffset": 180, "venue": venue | {"categories": [{"name": category}]}}


def export(folder, *entries):
    (folder / "export.json").write_text(json.dumps(entries))
    return folder / "export.json"


NOON = datetime(2024, 6, 14, 9, tzinfo=UTC)


def track(*legs, start=NOON, every=20):
    """Each leg is minutes, and metres east from and to. A leg of minutes alone is a silence."""
    fixes, clock = [], 0
    for minutes, *way in legs:
        for second in range(0, 60 * minutes, every) if way else ():
            east = way[0] + (way[-1] - way[0]) * second / (60 * minutes)
            fixes.append(Fix(start + timedelta(seconds=clock + second), *spot(east), 10))
        clock += 60 * minutes
    return fixes


# A walk to Café Yksin, 40 minutes there, and on to the shoe shops, which stand side by side.
OUTING = track((10, 200, 1_000), (40, 1_000), (12, 1_000, 2_010), (20, 2_010), (20, 2_010, 3_600))
