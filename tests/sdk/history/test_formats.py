import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deckg.errors import InputError
from deckg.history.formats.exports import read_export
from tests.sdk.history.street import spot, stay, swarm

LAT, LON = (round(degrees, 7) for degrees in spot(1_000))
ANDROID = stay(1_000, "2024-06-14T05:00:00.000-04:00")
IOS = ANDROID | {"visit": {"topCandidate": {"placeID": "g1000", "placeLocation": f"geo:{LAT},{LON}"}}}
TAKEOUT = {
    "placeVisit": {
        "location": {"placeId": "g1000", "latitudeE7": round(LAT * 1e7), "longitudeE7": round(LON * 1e7)},
        "duration": {"startTimestampMs": "1718355600123", "endTimestamp": "2024-06-14T09:40:00Z"},
    }
}
FILES = {
    "android.json": json.dumps({"semanticSegments": [{"activity": {}}, ANDROID], "rawSignals": [{}]}),
    "ios.json": json.dumps([IOS]),
    "takeout.json": json.dumps({"timelineObjects": [{"activitySegment": {}}, TAKEOUT]}),
    "swarm.json": json.dumps({"items": [swarm("Cafe Yksin", 1_000, 1718355600)]}),
    "swarm-archive.json": json.dumps(
        {
            "items": [
                {
                    "createdAt": "2024-06-14 09:00:00.000000",
                    "lat": LAT,
                    "lng": LON,
                    "venue": {"name": "Yksin"},
                }
            ]
        }
    ),
    "walk.GPX": f"""\ufeff<?xml version="1.0"?><gpx xmlns="http://www.topografix.com/GPX/1/1">
        <wpt lat="{LAT}" lon="{LON}"><name>001</name><time>2024-06-14T09:00:00Z</time></wpt>
        <trk><trkseg><trkpt lat="1" lon="2"><time>2020-01-01T00:00:00Z</time></trkpt></trkseg></trk></gpx>""",
    "ids.csv": "place_id,time\nlone,2024-06-14T09:00Z\n",
    "names.csv": "My visits\n\nPlace;Date;Time\ncafé yksin;14.6.2024;12:00\n",
    "positions.tsv": f"Latitude\tLongitude\tTimestamp\n{LAT}\t{LON}\t1718355600\n",
    "swarm-api.json": json.dumps({"response": {"checkins": {"items": [swarm("Yksin", 1_000, 1718355600)]}}}),
    "arrived.csv": "Date,Arrived,Place\n2024-06-14,12:00,Café Yksin\n",
    "total.csv": "name,time,minutes\nCafé Yksin,2024-06-14 12:00,30\nYhteensä,,30\n",
    "one-column.csv": f'Coordinates,time\n"{LAT}, {LON}",2024-06-14 12:00\n',
    "location.csv": f'Location,time\n"{LAT},{LON}",2024-06-14 12:00\n',
}


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_the_place_at_its_local_hour_once(device, write, name):
    path = write(name, FILES[name])
    assert [device.import_history(path).added for _ in range(2)] == [1, 0]
    [visit] = device.history()
    assert (visit.place_id, f"{visit.at:%F %R%z}") == ("lone", "2024-06-14 12:00+0300")


def test_three_exports_of_one_timeline_are_one_history(device, write):
    done = device.import_history(*(write(name, FILES[name]) for name in list(FILES)[:3]))
    assert (done.read, done.added) == (3, 1)


def test_a_folder_gives_only_its_files_of_visits(device, write, tmp_path):
    write("Takeout/2024_JUNE.json", FILES["takeout.json"])
    write("Takeout/tips.json", FILES["swarm.json"])
    write("Takeout/Timeline (1).json", FILES["takeout.json"])
    write("Takeout/Timeline Edits.json", '{"timelineEdits": [{"deviceId": "1"}]}')
    done = device.import_history(tmp_path / "Takeout")
    assert (done.read, done.passed_over) == (2, (str(tmp_path / "Takeout" / "tips.json"),))


def test_a_folder_with_no_usual_name_says_to_name_the_file(device, write, tmp_path):
    write("Takeout/mine.csv", FILES["ids.csv"])
    write("Takeout/yours.csv", FILES["ids.csv"])
    with pytest.raises(InputError, match="by its own name"):
        device.import_history(tmp_path / "Takeout")


def test_local_hours_follow_the_traveller_and_the_season(device, write):
    rows = [
        "35.68,139.77,2024-01-10T03:00Z",
        "40.75,-73.98,2024-02-10T17:00Z",
        "40.75,-73.98,2024-07-10 12:00",
    ]
    device.import_history(write("trip.csv", "\n".join(["lat,lon,time", *rows])))
    assert [f"{visit.at:%R%z}" for visit in device.history()] == ["12:00-0400", "12:00-0500", "12:00+0900"]


def test_options_settle_what_a_table_leaves_open(device, write):
    path = write("all.csv", "user,place_id,Arrived\nme,lone,03/04/2024 9:00\nyou,hotel,03/04/2024 9:00\n")
    options = {"columns": {"time": "Arrived"}, "time_zone": "UTC"}
    with pytest.raises(InputError, match=r"several people.*--person"):
        device.import_history(path, **options)
    with pytest.raises(InputError, match="--day-first"):
        device.import_history(path, person="me", **options)
    device.import_history(path, person="me", day_first=True, **options)
    assert [(v.place_id, f"{v.at:%F %R}") for v in device.history()] == [("lone", "2024-04-03 12:00")]


def test_a_visit_without_a_time_is_kept_once(device, write):
    path = write("saved.gpx", f'<gpx><wpt lat="{LAT}" lon="{LON}"><name>Café Yksin</name></wpt></gpx>')
    device.import_history(path, path)
    assert [(visit.place_id, visit.at) for visit in device.history()] == [("lone", None)]
    device.refine()
    assert len(device.recommend(3)) == 3


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.json", "", "is empty"),
        ("a.json", FILES["android.json"][:-30], "not valid JSON"),
        ("a.json", '{"locations": [{"latitudeE7": 1}]}', "has no visits"),
        ("a.json", json.dumps([ANDROID, ANDROID | {"startTime": "soon"}]), "entry 2: 'soon' is not a date"),
        ("a.gpx", "<gpx><wpt", "not valid GPX"),
        ("a.gpx", '<!DOCTYPE gpx [<!ENTITY a "b">]><gpx>&a;</gpx>', "entities"),
        ("a.gpx", '<!DOCTYPE gpx [<!ATTLIST a b CDATA "c">]><gpx/>', "attributes"),
        ("a.gpx", "<a>" * 100, "levels deep"),
        ("a.gpx", '<gpx>\n<wpt lat="north" lon="1"/></gpx>', "line 2: 'north' is not a number"),
        ("a.csv", f"lat,lon\n{LON},{LAT}\n", "swapped"),
        ("a.csv", "place_id,time,Local time 2\nlone,12:00,2024-06-14\n", "--column time="),
        ("a.csv", "place_id,Besuch\nlone,14.6.2024\n", "--column time=NAME, choosing among Besuch"),
        ("a.zip", "PK", "not a whole archive"),
        ("a.tgz", "PK", "not a whole archive"),
        ("a.xlsx", "PK", "not a whole Excel workbook"),
        ("a.rec", '2024\t*\t{"_type": "loc', "line 1"),
        ("a.csv", "name,date,Klo\nKappeli,2024-06-14,9:00\n", "choosing among Klo"),
        ("a.csv", "name,Besuch\nAava,\nKappeli,2024-06-14 9:00\n", "choosing among Besuch"),
        ("a.csv", "name,time\nKappeli,24-06-15 12:30\n", "the year or the day first"),
        ("a.csv", "name,time\nKappeli,24/06/15\nAava,24/07/16\n", "the year or the day first"),
    ],
    ids=lambda value: value[:16],
)
def test_a_failed_import_names_the_cause_and_leaves_nothing(device, write, tmp_path, name, text, cause):
    before = sorted((tmp_path / "home").iterdir())
    with pytest.raises(InputError, match=cause):
        device.import_history(write("good.csv", FILES["ids.csv"]), write(name, text))
    assert device.history() == device.doubts(everything=True) == []
    assert sorted((tmp_path / "home").iterdir()) == before


KEYS = """visit topCandidate placeLocation latLng startTime endTime placeVisit location duration latitudeE7
    childVisits startTimestamp createdAt timeZoneOffset venue categories lat lng name"""
SHAPES = st.recursive(
    st.none() | st.integers(-(2**40), 2**40) | st.sampled_from(["", "geo:1,2", "2024-06-14T12:00Z", 1e300]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner),
)


@given(st.sampled_from([ANDROID, TAKEOUT, swarm("Bar", 0)]), st.sampled_from(KEYS.split()), SHAPES)
def test_an_export_of_any_shape_is_read_or_refused(tmp_path_factory, entry, key, shape):
    def mutated(value):
        return (
            {k: shape if k == key else mutated(v) for k, v in value.items()}
            if isinstance(value, dict)
            else value
        )

    path = tmp_path_factory.getbasetemp() / "shape.json"
    path.write_text(json.dumps([mutated(entry)]))
    with suppress(InputError):
        assert all(not abs(visit.lat) > 90 for visit in read_export(path) if visit)
