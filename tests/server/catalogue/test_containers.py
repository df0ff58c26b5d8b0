"""A publisher's places mean the same in every container, and however its tools have flattened them."""

import csv
import json
from dataclasses import astuple

import duckdb
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from deckg_server.catalogue import read_places
from deckg_server.catalogue.nested import unflattened

SPOT = shapely.Point(24.9, 60.2)
NAME = 'Ed\'s "Café", {no. 1}'

OSM = [
    {
        "id": "node/1",
        "name": NAME,
        "name:sv": "Eds",
        "amenity": "cafe",
        "diet:vegan": "yes",
        "wikidata": "Q1",
    },
    {"id": "way/1", "name:fi": "Pubi", "amenity": "pub", "lgbtq:bisexual": "primary", "type": "multipolygon"},
    {"id": "node/2", "name": "Gone", "shop": "books", "opening_hours": "off"},
    {"id": "node/3", "name": "Peak", "natural": "peak", "prominence": "120 m"},
    {"id": "node/4", "place": "square"},
]
OVERTURE = [
    {
        "id": place_id,
        "names": {"primary": NAME, "common": {"sv": "Eds"}},
        "categories": {"primary": "cafe", "alternate": alternate},
        "brand": {"names": {"primary": "Ed"}},
        "addresses": [{"freeform": "Quay 1, B", "country": "FI"}],
        "websites": ["https://example.org/a,b", "https://example.org/c"],
        "confidence": confidence,
        "operating_status": status,
    }
    for place_id, alternate, confidence, status in [
        ("a", ["bakery", "thai_restaurant"], 0.9, "open"),
        ("b", ["gym", "abortion_clinic"], 0.9, "open"),
        ("c", [], 0.1, "open"),
        ("d", [], 0.9, "permanently_closed"),
    ]
]
CAFE = "Dining and Drinking > Cafe, Coffee, and Tea House"
FOURSQUARE = [
    {
        "fsq_place_id": i,
        "name": NAME,
        "fsq_category_labels": labels,
        "unresolved_flags": flags,
        "date_closed": on,
    }
    for i, labels, flags, on in [
        ("a", [CAFE, "Retail > Bookstore"], [], None),
        ("b", [CAFE], ["duplicate", "privatevenue"], None),
        ("c", [CAFE], ["doesnt_exist"], None),
        ("d", [CAFE], [], "2019-03-01"),
    ]
]


def flat(record, dot, prefix=""):
    found = {}
    for name, value in record.items():
        is_struct = isinstance(value, dict) and name != "common"
        found |= flat(value, dot, prefix + name + dot) if is_struct else {prefix + name: value}
    return found


def as_text(spell, record):
    return {name: spell(value) if isinstance(value, dict | list) else value for name, value in record.items()}


def pandas_text(value):
    def arrays(inner):
        if isinstance(inner, dict):
            return {name: arrays(one) for name, one in inner.items()}
        return np.array(inner, object) if isinstance(inner, list) else inner

    return str(arrays(value))


def write_geojson(path, records):
    features = [{"properties": record, "geometry": SPOT.__geo_interface__} for record in records]
    path.write_text(json.dumps({"features": features}))


def write_csv(path, records, where=(("lat", 60.2), ("lon", 24.9))):
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.DictWriter(file, {name: 0 for record in records for name in record} | dict(where))
        table.writeheader()
        table.writerows(record | dict(where) for record in records)


def write_with_duckdb(path, records):
    path.with_suffix(".json").write_text(json.dumps(records))
    source = f"SELECT *, unhex('{SPOT.buffer(0.001).wkb_hex}') AS geometry FROM '{path.with_suffix('.json')}'"
    duckdb.connect().execute(f"COPY ({source}) TO '{path}'")


CONTAINERS = {
    "nested.parquet": write_with_duckdb,
    "duckdb.csv": write_with_duckdb,
    "flat.parquet": lambda path, records: write_with_duckdb(path, [flat(one, "_") for one in records]),
    "flat.geojson": lambda path, records: write_geojson(path, [flat(one, "_") for one in records]),
    "text.geojson": lambda path, records: write_geojson(path, [as_text(json.dumps, one) for one in records]),
    "flat.csv": lambda path, records: write_csv(path, [as_text(repr, flat(one, ".")) for one in records]),
    "pandas.csv": lambda path, records: write_csv(path, [as_text(pandas_text, one) for one in records]),
    "wkt.csv": lambda path, records: write_csv(
        path, [as_text(json.dumps, one) for one in records], [("WKT", SPOT.buffer(0.001).wkt)]
    ),
}


def read(folder, name, write, records):
    write(folder / name, records)
    return read_places(folder / name)


def assert_same(found, expected):
    for column, other in zip(astuple(found), astuple(expected), strict=True):
        assert column == (other if isinstance(other, list) else pytest.approx(other))


def test_what_each_publisher_means(tmp_path):
    osm, overture, foursquare = (
        read(tmp_path, "a.geojson", write_geojson, r) for r in (OSM, OVERTURE, FOURSQUARE)
    )
    assert (osm.names, osm.categories[2], osm.weight[2]) == ([NAME, "Pubi", "Peak"], "Outdoors > Peak", 1)
    assert (osm.sensitive.tolist(), osm.notable.tolist()) == ([False, True, False], [True, False, False])
    assert (overture.names, overture.brands[0], overture.categories[0]) == ([NAME] * 2, "Ed", "Food > Café")
    assert overture.details[0] == (("Bakery", "Thai"), ("Eds",), "Quay 1, B", "https://example.org/a,b", "")
    assert (foursquare.categories, foursquare.details[0].tags) == ([CAFE] * 2, ("Bookstore",))
    assert overture.sensitive.tolist() == foursquare.sensitive.tolist() == [False, True]


@pytest.mark.parametrize("records", [OSM, OVERTURE, FOURSQUARE], ids=["osm", "overture", "foursquare"])
@pytest.mark.parametrize("name", CONTAINERS)
def test_every_container_gives_the_same_places(tmp_path, name, records):
    assert_same(
        read(tmp_path, name, CONTAINERS[name], records), read(tmp_path, "a.json", write_geojson, records)
    )


@pytest.mark.parametrize(
    "spell",
    [
        json.dumps,
        lambda tags: repr(list(tags.items())),
        lambda tags: ",".join(f"{json.dumps(key)}=>{json.dumps(value)}" for key, value in tags.items()),
    ],
    ids=["json", "pandas", "hstore"],
)
def test_tags_in_one_cell(tmp_path, spell):
    rows = [
        {"osm_type": kind, "osm_id": number, "other_tags": spell({k: v for k, v in one.items() if k != "id"})}
        for one in OSM
        for kind, number in [one["id"].split("/")]
    ]
    assert_same(read(tmp_path, "a.csv", write_csv, rows), read(tmp_path, "a.json", write_geojson, OSM))


def test_an_overpass_reply(tmp_path):
    elements = [
        {"type": "node", "id": 1, "lat": 60.1, "lon": 24.9, "tags": {"name": "A", "amenity": "cafe"}},
        {"type": "way", "id": 1, "center": {"lat": 60.2, "lon": 24.9}, "tags": {"name": "B", "shop": "tea"}},
        {"type": "node", "id": 2, "lat": 60.1, "lon": 24.9},
    ]
    (tmp_path / "reply.json").write_text(json.dumps({"version": 0.6, "elements": elements}))
    places = read_places(tmp_path / "reply.json")
    assert (places.ids, places.names, places.lat.tolist()) == (["node/1", "way/1"], ["A", "B"], [60.1, 60.2])


def test_overtures_first_releases(tmp_path):
    names = {"common": [{"value": "Bageri", "language": "local"}, {"value": "Bakery", "language": "en"}]}
    brand = {"names": {"brandNamesCommon": [{"value": "Loaf"}]}}
    record = {"id": "a", "names": names, "categories": {"main": "bakery"}, "brand": brand}
    places = read(tmp_path, "old.csv", write_with_duckdb, [record])
    assert (places.names, places.categories, places.brands) == (["Bageri"], ["Food > Bakery"], ["Loaf"])


TEXTS = st.text(st.characters(categories=["L", "N", "P", "S", "Zs"]), max_size=8)
STRUCTS = st.recursive(
    TEXTS | st.none(), lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner), max_leaves=6
)


@given(st.dictionaries(TEXTS, STRUCTS), st.text("[]{}()'\",:= a\\", max_size=12))
def test_a_struct_comes_back_from_its_text_and_other_text_does_no_harm(struct, noise):
    assert unflattened(json.dumps(struct)) == unflattened(repr(struct)) == struct
    assert isinstance(unflattened(f"[{noise}"), str | list | dict)
    assert unflattened("[" * 5_000) == "[" * 5_000


@pytest.mark.parametrize("name", ["a.xlsx", "windows.csv", "unicode.txt", "a.json"])
@pytest.mark.parametrize("more", [{}, {"wheelchair": "yes"}], ids=["plain", "with facts"])
def test_a_catalogue_as_an_office_saves_it(tmp_path, name, more):
    record = {"Name": "Café Äijä", "Category": "Café", "Coordinates": "60.17, 24.94"} | more
    text = "".join(";".join(row) + "\r\n" for row in (record, record.values()))
    if name == "a.xlsx":
        workbook = Workbook()
        for row in (record, record.values()):
            workbook.active.append(list(row))
        workbook.save(tmp_path / name)
    else:
        text = json.dumps([record]) if name == "a.json" else text
        (tmp_path / name).write_text(text, "utf-16" if name == "unicode.txt" else "cp1252")
    places = read_places(tmp_path / name)
    assert (places.names, places.lat[0], places.lon[0]) == (["Café Äijä"], 60.17, 24.94)
