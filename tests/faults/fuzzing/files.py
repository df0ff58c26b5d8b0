"""Targets for the files that owners and operators bring. They are written like those of `messages`."""

import gzip
import io
import json
import math
import struct
import zipfile
from contextlib import suppress

from openpyxl import Workbook

from deckg import Device
from deckg.pack.format import seal
from deckg.reading.jsonstream import records
from deckg.reading.values import parse_degrees, parse_number, parse_time, parse_zone
from deckg_server.catalogue import read_check_ins, read_friends, read_places, read_triples
from tests.faults.fuzzing.messages import KEY
from tests.sdk.history.test_formats import FILES

OSM = """<?xml version="1.0"?><osm version="0.6">
<node id="1" lat="60.1" lon="24.9"><tag k="name" v="Roma"/><tag k="amenity" v="restaurant"/>
<tag k="cuisine" v="italian;pizza"/></node>
<node id="2" lat="60.2" lon="24.9"/><node id="3" lat="60.2" lon="25"/>
<way id="1"><nd ref="1"/><nd ref="2"/><nd ref="3"/><nd ref="1"/>
<tag k="name" v="A"/><tag k="shop" v="mall"/></way>
<relation id="1"><member type="way" ref="1" role="outer"/><tag k="type" v="multipolygon"/>
<tag k="name" v="Esplanadi"/><tag k="leisure" v="park"/></relation></osm>"""
PROPERTIES = [
    {"name": "Roma", "category": ["Food > Café", "Bar"], "weight": 2, "sensitive": "no", "wikidata": "Q1"},
    {"@id": "node/1", "name": "Roma", "amenity": "restaurant", "cuisine": "pizza"},
    {"names": {"primary": "Roma"}, "confidence": 0.9, "taxonomy": {"hierarchy": ["food_and_drink", "cafe"]}},
]
GEOMETRIES = [
    {"coordinates": [24.9, 60.2]},
    {"coordinates": [[[[24, 60], [25, 60], [25, 61]]]]},
    {"geometries": [{"coordinates": [[24, 60], [25, 61]]}]},
]
PLACES = "Places\n\nid;name;category;lat;lon;weight;sensitive\na;Roma;Food > Café;60,1;24,9;2;no\nb;;;;;;\n"
CHECK_INS = (
    'user,place,date,time,zone,stars\nann,a,14.6.2024,12:30,Europe/Helsinki,4\nbo,"b",1/2/24,9:00,-360,\n'
)


def _values(parse, check, *true):
    def read(data):
        try:
            value = parse(data.decode(errors="replace"))
        except ValueError:  # which the caller turns into an InputError that names the line
            return
        assert check(value)

    return [text.encode() for text in true], read


def numbers(build, folder):
    def parse(text):
        with suppress(ValueError):
            parse_number(text)
        return parse_degrees(text)

    return _values(parse, lambda value: not math.isinf(value), "-1,5e3", "60°10'12\"N", "W 24.9°")


def times(build, folder):
    true = ["2024-06-15T12:30+03:00", "14.6.2024 12.30", "Sat Jun 15 12:30:00 +0000 2024", "1718355600123"]
    true += ["June 15, 2024 at 1:30 PM GMT+3", "2024年6月15日 12:30", "45458,5", "20240615"]
    return _values(parse_time, lambda when: when.timestamp() > -86_400, *true)


def zones(build, folder):
    return _values(parse_zone, lambda zone: zone, "Europe/Helsinki", "UTC+03:00", "-360", "5,5")


def _file(path, read, *true):
    def write_and_read(data):
        path.unlink(missing_ok=True)  # overwriting makes ext4 wait for the disk
        path.write_bytes(data)
        read(path)

    return [text if isinstance(text, bytes) else text.encode() for text in true], write_and_read


def json_stream(build, folder):
    def read(path):
        return list(records(path, {"items"}, max_values=100, skip={"bulk"}))

    true = '{"a": 1.5, "items": [{"b": ["é", null], "bulk": [[{}]]}], "c": {}}', '{"a": 1}\n\x1e{"a": true}'
    return _file(folder / "any.json", read, *true)


def _history(build, folder, name, *true):
    (folder / "pack").write_bytes(seal(build.pack, KEY))
    device = Device(folder / "home")
    device.install(folder / "pack")
    return _file(folder / name, device.import_history, *true)


def history_json(build, folder):
    return _history(build, folder, "a.json", *(FILES[name] for name in FILES if name.endswith(".json")))


def history_gpx(build, folder):
    return _history(build, folder, "a.gpx", FILES["walk.GPX"])


def history_table(build, folder):
    true = [FILES[name] for name in FILES if name.endswith("sv")]
    true.append("name,lat,lon,time,zone,minutes\nRoma,60.1,24.9,2024-06-14 12:00,+3,30\n")
    return _history(build, folder, "a.csv", *true)


def history_tracks(build, folder):
    fix = {"_type": "location", "tst": 1718355600, "lat": 60.1, "lon": 24.9, "acc": 5}
    line = {"geometry": {"coordinates": [[24.9, 60.1]]}, "properties": {"coordTimes": ["2024-06-14T09:00Z"]}}
    saved = {"geometry": GEOMETRIES[0], "properties": {"location": {"name": "Roma"}, "Star Rating": 1}}
    return _history(build, folder, "a.rec", *(f"2024\t*\t{json.dumps(one)}\n" for one in (fix, line, saved)))


def history_zip(build, folder):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("Takeout/Zeitachse.json"), FILES["takeout.json"])
    return _history(build, folder, "a.zip", packed.getvalue())


def history_workbook(build, folder):
    (book := Workbook()).active.append(["name", "minutes"])
    book.active.append(["Roma", 30])
    book.save(saved := io.BytesIO())
    return _history(build, folder, "a.xlsx", saved.getvalue())


def _places(path):
    read_places(path, report=str)


def catalogue_table(build, folder):
    return _file(folder / "a.csv", _places, PLACES, "name,lat,lon\nRoma,60.1,24.9\n")


def catalogue_gzip(build, folder):
    return _file(folder / "a.csv.gz", _places, gzip.compress(PLACES.encode(), mtime=0))


def catalogue_geojson(build, folder):
    features = (
        {"id": 1, "properties": p, "geometry": g} for p, g in zip(PROPERTIES, GEOMETRIES, strict=True)
    )
    return _file(folder / "a.geojson", _places, *(json.dumps({"features": [one]}) for one in features))


def catalogue_osm(build, folder):
    return _file(folder / "a.osm", _places, OSM)


def catalogue_parquet(build, folder):
    import duckdb

    path, point = folder / "a.parquet", struct.pack("<BIdd", 1, 1, 24.9, 60.2)
    with duckdb.connect() as database:
        row = "SELECT 'a' id, ? geometry, {'primary': 'Roma'} AS names, 0.9::REAL confidence"
        database.execute(f"COPY ({row}) TO '{path}' (COMPRESSION uncompressed)", [point])
    return _file(path, _places, path.read_bytes())


def overrides(build, folder):
    (places := folder / "places.csv").write_text(PLACES, encoding="utf-8")
    true = "id,action,weight,category\na,feature,3,Health > Clinic\nb,exclude,,\n"
    return _file(folder / "a.csv", lambda path: read_places(places, overrides=path), true)


def check_ins(build, folder):
    return _file(folder / "a.csv", read_check_ins, CHECK_INS)


def triples(build, folder):
    return _file(folder / "a.csv", read_triples, "head,relation,tail\nplace:a,sells,food:pizza\n")


def friends(build, folder):
    return _file(folder / "a.csv", read_friends, "user\tfriend\nann\tbo\n")


TARGETS = [
    *(numbers, times, zones, json_stream, history_json, history_gpx, history_table),
    *(history_tracks, history_zip, history_workbook),
    *(catalogue_table, catalogue_gzip, catalogue_geojson, catalogue_osm, catalogue_parquet),
    *(overrides, check_ins, triples, friends),
]
