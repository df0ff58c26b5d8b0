"""A generated street in Helsinki, and the files that other apps would write about it."""

import json
from datetime import datetime, timedelta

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
