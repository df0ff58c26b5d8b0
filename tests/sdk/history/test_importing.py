"""No visit is invented, doubled or dropped, however its file was saved."""

import csv
import io
import json
import random
import shutil
import zipfile
from datetime import datetime, time, timedelta

import pytest
from openpyxl import Workbook

from deckg.errors import InputError
from deckg.history.formats import tracks
from tests.sdk.history.street import NOON, OUTING, spot, stay, swarm, track

LAT, LON = spot(1_000)


@pytest.fixture
def load(device, tmp_path):
    def load(name, content, **options):
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
        return device.import_history(tmp_path / name, **options)

    return load


def visits(device):
    return [(visit.place_id, visit.at and f"{visit.at:%d %R}") for visit in device.history()[::-1]]


def point(east, **properties):
    return {"geometry": {"type": "Point", "coordinates": spot(east)[::-1]}, "properties": properties}


def takeout(name, start, end):
    place = {
        "placeId": "g1000",
        "name": name,
        "latitudeE7": round(LAT * 1e7),
        "longitudeE7": round(LON * 1e7),
    }
    span = {"startTimestamp": start, "endTimestamp": end}
    return {"timelineObjects": [{"placeVisit": {"location": place, "duration": span}}]}


LUNCH = takeout("Café Yksin", "2024-06-14T09:10:07Z", "2024-06-14T09:52:00Z")
FIXES = [(fix.at, fix.lat, fix.lon) for fix in OUTING]
TRACKS = {
    "track.gpx": "<gpx><trk><trkseg>"
    + "".join(f'<trkpt lat="{lat}" lon="{lon}"><time>{at:%FT%TZ}</time></trkpt>' for at, lat, lon in FIXES)
    + "</trkseg></trk></gpx>",
    "logger.csv": "time,lat,lon,accuracy\n" + "".join(f"{at},{lat},{lon},8\n" for at, lat, lon in FIXES),
    "newest-first.csv": "lat,lon,time\n"
    + "".join(f"{lat},{lon},{at.hour + 3}:{at:%M:%S %d.%m.%Y}\n" for at, lat, lon in FIXES[::-1]),
    "2024-06.rec": "".join(
        f'{at:%FT%TZ}\t*   \t{{"_type":"location","tst":{at.timestamp():.0f},"lat":{lat},"lon":{lon}}}\n'
        for at, lat, lon in FIXES
    ),
    "Records.json": {
        "locations": [
            {"latitudeE7": round(lat * 1e7), "longitudeE7": round(lon * 1e7), "timestamp": str(at)}
            for at, lat, lon in FIXES
        ]
    },
    "points.geojson": {
        "features": [
            {"geometry": {"coordinates": [lon, lat]}, "properties": {"timestamp": str(at)}}
            for at, lat, lon in FIXES
        ]
    },
    "line.geojson": {
        "geometry": {"type": "LineString", "coordinates": [[lon, lat] for _, lat, lon in FIXES]},
        "properties": {"coordTimes": [str(at) for at, _, _ in FIXES]},
    },
}
STAYS = [("lone", "14 12:09"), (None, "14 13:01")]


@pytest.mark.parametrize("name", TRACKS)
def test_a_track_gives_its_stays_once(device, load, name):
    done = load(name, TRACKS[name])
    assert (done.fixes, done.added, load(name, TRACKS[name]).added) == (len(FIXES), 2, 0)
    assert device.add_positions(OUTING) == []
    assert visits(device) == STAYS


def test_a_track_is_put_in_order_across_files_and_runs(device, tmp_path, monkeypatch):
    monkeypatch.setattr(tracks, "_RUN", 140)
    rows = random.Random(0).sample(FIXES, len(FIXES))
    for name, part in (("a.csv", rows[::2]), ("b.csv", rows[1::2])):
        (tmp_path / name).write_text("time,lat,lon\n" + "".join(f"{t},{y},{x}\n" for t, y, x in part))
    device.import_history(tmp_path / "a.csv", tmp_path / "b.csv")
    assert visits(device) == STAYS


def test_a_list_of_positions_hours_apart_is_no_track(load):
    rows = "".join(f"2024-06-14 {hour}:00,{LAT},{LON},8\n" for hour in range(8, 22, 2))
    assert load("visits.csv", "time,lat,lon,accuracy\n" + rows).added == 7


def test_journeys_are_no_visits_and_an_end_gives_the_length(device, load):
    done = load(
        "timeline.csv",
        f"""Type,Name,Latitude,Longitude,Start Time,End Time,Mood
        Activity,WALKING,{LAT},{LON},2024-06-14 17:40,2024-06-14 18:00,
        Visit,,{LAT},{LON},2024-06-14 18:00,08:10,
        Activity,Sailing,{LAT},{LON},2024-06-15 08:10,2024-06-15 08:30,""",
    )
    assert (done.read, done.private, done.not_visits, done.ignored_columns) == (1, 1, 2, ("Mood",))


def test_a_tip_is_no_visit(device, load):
    tip = swarm("Kappeli", 0) | {"type": "user", "text": "Good soup"}
    assert load("tips.json", {"items": [tip]}).not_visits == 1
    assert visits(device) == []


def test_a_name_on_another_clock_is_not_the_citys_place(device, load):
    items = [
        {"createdAt": 1718355600 + 86_400 * day, "timeZoneOffset": minutes, "venue": {"name": "Kappeli"}}
        for day, minutes in enumerate([540, 180, 0, -240])
    ]
    load("checkins.json", {"items": items})
    assert visits(device) == [
        (None, "14 18:00"),
        ("kappeli", "15 12:00"),
        (None, "16 09:00"),
        (None, "17 05:00"),
    ]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "other", [("Timeline.json", [stay(1_000, "2024-06-14T12:11:30+03:00")]), ("a.gpx", TRACKS["track.gpx"])]
)
def test_two_records_of_one_lunch_are_one_visit_with_its_name(device, load, other, order):
    for name, content in [("2024_JUNE.json", LUNCH), other][::order]:
        load(name, content)
    at_the_cafe = [
        visit for visit in json.loads(device.export())["check_ins"] if visit["lon"] < spot(1_100)[1]
    ]
    assert [(visit["place_id"], visit["confirmed"]) for visit in at_the_cafe] == [("lone", True)]


@pytest.mark.parametrize("order", [1, -1])
def test_a_call_at_the_cafe_downstairs_is_not_the_day_at_home(device, load, order):
    day = track((10 * 60, 1_020), start=NOON - timedelta(hours=9), every=600)
    for step in [lambda: load("2024_JUNE.json", LUNCH), lambda: device.add_positions(day)][::order]:
        step()
    assert visits(device) == [(None, "14 03:00"), ("lone", "14 12:10")]


@pytest.mark.parametrize("name", ["Café Yksin", ""])
@pytest.mark.parametrize("at", ["2024-06-14 12:00", ""])
def test_a_pin_that_has_moved_is_the_same_visit(load, name, at):
    added = [
        load("a.csv", "name,lat,lon,time\n{},{},{},{}".format(name, *spot(east), at)).added
        for east in (1_000, 1_003)
    ]
    assert added == [1, 0]


def test_two_visits_on_one_day_are_two(device, load):
    load("a.csv", "Date,Arrived,Place\n2024-06-14,09:00,Kappeli\n2024-06-14,09:20,Kappeli\n")
    assert visits(device) == [("kappeli", "14 09:00"), ("kappeli", "14 09:20")]


@pytest.mark.parametrize("unread", [{"time": ""}, {"time": "", "date": ""}])
def test_a_visit_that_came_without_its_time_gets_it_and_is_not_doubled(device, load, unread):
    table = "Date,Arrived,Place\n2024-06-14,09:00,Kappeli\n2024-06-14,17:30,Kappeli\n"
    load("a.csv", table, columns=unread)
    assert [load("a.csv", table).added for _ in range(2)] == [1, 0]
    assert visits(device) == [("kappeli", "14 09:00"), ("kappeli", "14 17:30")]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("midnight", ["2024-06-14 00:00", "2024-06-13T21:00Z", "14 June 2024 12:00 AM"])
def test_a_visit_at_midnight_is_not_the_lunch_of_that_day(device, load, midnight, order):
    for at in [midnight, "2024-06-14 12:00"][::order]:
        load("a.csv", f"name,date\nKappeli,{at}\n")
    assert visits(device) == [("kappeli", "14 00:00"), ("kappeli", "14 12:00")]


@pytest.mark.parametrize(
    "day", ["2024-06-{}", "{}.6.2024", "{} June 2024", "202406{}", "2024-06-{} 00:00:00"]
)
def test_a_date_alone_is_any_visit_of_that_day(device, load, tmp_path, day):
    load("a.csv", f"name,time\nKappeli,{day.format(14)}\nKappeli,{day.format(15)}\n", time_zone="UTC")
    assert ",2024-06-14," in device.export(tmp_path / "out.csv").decode()
    load("b.csv", "name,time\nKappeli,2024-06-14 12:00\nKappeli,2024-06-15 00:00\nKappeli,2024-06-15 19:00\n")
    assert visits(device) == [("kappeli", "14 12:00"), ("kappeli", "15 00:00"), ("kappeli", "15 19:00")]


def test_a_long_visit_on_a_date_alone_is_no_night_at_home(load):
    assert load("a.csv", f"lat,lon,date,minutes\n{LAT},{LON},2024-06-14,300\n").private == 0


def test_a_workbooks_formats_tell_a_date_from_its_midnight(device, load, tmp_path):
    book, midnight = Workbook(), datetime.fromisoformat("2024-06-14")
    for row in (["Place", "When"], ["Kappeli", midnight], ["Café Yksin", midnight.date()]):
        book.active.append(row)
    book.save(tmp_path / "visits.xlsx")
    device.import_history(tmp_path / "visits.xlsx")
    load("a.csv", "name,time\nKappeli,2024-06-14 12:00\nCafé Yksin,2024-06-14 13:00\n")
    assert visits(device) == [("kappeli", "14 00:00"), ("kappeli", "14 12:00"), ("lone", "14 13:00")]


def test_a_visit_that_came_without_its_position_is_not_doubled(load):
    table = f'name,GPS,time\nKappeli,"{spot(0)[0]}, {spot(0)[1]}",2024-06-14 12:00\n'
    assert [load("a.csv", table, columns={"position": ""}).added, load("a.csv", table).added] == [1, 0]


def test_a_trackers_rows_that_came_as_visits_are_not_doubled_by_their_stay(device, load):
    for fix in OUTING[40:140:10]:
        device.check_in(position=(fix.lat, fix.lon), at=fix.at)
    assert load("logger.csv", TRACKS["logger.csv"]).added == 1  # the shoe shop


def test_saved_places_and_reviews_are_no_visits(device, load):
    device.like("Hotel Kämp")
    features = [
        point(0, date="2024-06-14T09:00:00Z", location={"name": "Kappeli"}),
        point(9_000, date="2024-06-14T09:00:00Z", location={"name": "Far Away"}),
        point(1_000, five_star_rating_published=1, location={"name": "Café Yksin"}),
        point(4_000, **{"Star Rating": 1, "Location": {"Business Name": "Hotel Kämp"}}),
        point(2_000, name="Red Shoes"),
    ]
    done = load("Gespeicherte Orte.json", {"features": features})
    load("Want to go.csv", "Title,Note,URL\n,,\nBlue Shoes,Size 42,https://example.org\n")
    assert (done.opinions, done.unmatched_opinions, done.not_visits, visits(device)) == (3, 1, 1, [])
    assert [(one.place.id, one.note) for one in device.saved()] == [("twin-b", "Size 42"), ("kappeli", None)]
    assert [device.opinion(place).liked for place in ("lone", "hotel")] == [False, True]


def test_no_import_brings_back_what_the_owner_has_taken_back(device, load):
    features = [
        point(0, location={"name": "Kappeli"}),
        point(1_000, five_star_rating_published=1, location={"name": "Café Yksin"}),
        point(4_000, five_star_rating_published=5, location={"name": "Hotel Kämp"}),
    ]
    device.unrate("Café Yksin")  # with nothing to take back yet
    load("Reviews.json", {"features": features})
    assert len(device.opinions()) == 3
    device.unsave("Kappeli")
    device.unrate("Café Yksin")
    device.unrate("Hotel Kämp")
    load("Reviews.json", {"features": features})
    load("a.csv", "name,rating\nCafé Yksin,1\n")
    assert device.opinions() == []
    device.forget("Café Yksin")
    assert {row["place_id"] for row in json.loads(device.export())["records"]["taken_back"]} == {
        "kappeli",
        "hotel",
    }


def test_a_visit_with_few_stars_is_a_dislike(device, load):
    load("a.csv", "name,rating\nKappeli,1\nCafé Yksin,4/5\nHotel Kämp,0\nAava,so-so\n")
    assert len(visits(device)) == 4
    assert [(one.place.id, one.liked) for one in device.opinions()] == [("kappeli", False)]


def test_an_export_carries_the_position_of_a_place_that_came_by_name(device, load, tmp_path):
    load("a.csv", "name\nCafé Yksin\n")
    [row] = csv.DictReader(io.StringIO(device.export(tmp_path / "out.csv").decode("utf-8-sig")))
    assert (float(row["lat"]), float(row["lon"])) == pytest.approx((LAT, LON))


def test_a_workbook_with_a_sheet_for_each_year(device, tmp_path):
    book = Workbook()
    for sheet, year, name in ((book.active, 2023, "Kappeli"), (book.create_sheet(), 2024, "Café Yksin")):
        sheet.append(["Place", "Date", "Time"])
        sheet.append([name, datetime.fromisoformat(f"{year}-06-14"), time(12, 30)])
    book.create_sheet(index=0).append(["Notes"])
    book.save(tmp_path / "visits.xlsx")
    device.import_history(tmp_path / "visits.xlsx")
    assert visits(device) == [("kappeli", "14 12:30"), ("lone", "14 12:30")]


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_with_translated_names(device, tmp_path, kind):
    (folder := tmp_path / "Takeout" / "Standortverlauf").mkdir(parents=True)
    for name, content in {
        "Zeitachse": LUNCH,
        "Datensätze": TRACKS["Records.json"],
        "Einstellungen": {},
    }.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    archive = shutil.make_archive(tmp_path / "takeout", kind, tmp_path, "Takeout")
    before = sorted(device.home.iterdir())
    assert device.import_history(archive).passed_over == (
        f"{archive}/Takeout/Standortverlauf/Einstellungen.json",
    )
    assert visits(device) == [("lone", "14 12:10"), (None, "14 13:01")]
    assert sorted(device.home.iterdir()) == before


def test_a_table_that_is_zipped_by_itself(device, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("../visits.csv", "name,time\nKappeli,3.6.2024 12:00\n")
    device.import_history(tmp_path / "a.zip")
    assert visits(device) == [("kappeli", "03 12:00")]


@pytest.mark.parametrize("name", ["a.zip", "a.xlsx"])
def test_what_unpacks_to_far_more_than_its_size_is_refused(device, tmp_path, name):
    with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("Timeline.json", b" " * 30_000_000)
    with pytest.raises(InputError, match="200 times its size"):
        device.import_history(tmp_path / name)
