import json
import struct

import duckdb
import osmium
import pytest
from osmium.osm.mutable import Node, Relation, Way

from deckg.errors import InputError
from deckg_server.catalogue import read_places
from deckg_server.catalogue.taxonomy import osm_categories, overture_category


def by_id(places, column):
    return dict(zip(places.ids, getattr(places, column), strict=True))


@pytest.fixture
def extract(tmp_path):
    corners = [(24.94, 60.16), (24.95, 60.16), (24.95, 60.17), (24.94, 60.17)]
    tagged = [
        {"name": "Roma", "amenity": "restaurant", "cuisine": "italian;pizza", "opening_hours": "24/7"},
        {"name": "Top", "natural": "peak"},
        {"amenity": "cafe"},
        {"name": "Calm", "shop": "beauty", "healthcare": "physiotherapist"},
        {"name": "Ateneum", "tourism": "museum"},
        {"name": "Kallio", "place": "suburb"},
    ]
    with osmium.SimpleWriter(tmp_path / "city.osm.pbf") as writer:
        for number, corner in enumerate(corners, 1):
            writer.add_node(Node(id=number, location=corner))
        for number, tags in enumerate(tagged, 10):
            writer.add_node(Node(id=number, location=(24.945, 60.165), tags=tags))
        ring = [1, 2, 3, 4, 1]
        writer.add_way(Way(id=1, nodes=ring, tags={"name": "Ateneum", "tourism": "museum", "wikidata": "Q1"}))
        writer.add_way(Way(id=2, nodes=ring))
        writer.add_way(Way(id=10, nodes=[1, 2, 99, 1], tags={"brand": "Lidl", "shop": "supermarket"}))
        park = {"type": "multipolygon", "name": "Esplanadi", "leisure": "park"}
        writer.add_relation(Relation(id=1, members=[("w", 2, "outer")], tags=park))
    return tmp_path / "city.osm.pbf"


def test_openstreetmap_nodes_areas_and_natural_sights(extract):
    lines = []
    places = read_places(extract, report=lines.append)
    assert by_id(places, "categories") == {
        "node/10": "Food > Restaurant > Italian",
        "node/11": "Outdoors > Peak",
        "node/13": "Service > Beauty salon",
        "node/14": "Culture > Museum",
        "way/10": "Shop > Supermarket",
        "relation/1": "Outdoors > Park",
    }
    assert by_id(places, "lat")["relation/1"] == pytest.approx(60.165)
    assert by_id(places, "opening_hours")["node/10"] == "24/7"
    assert by_id(places, "brands")["way/10"] == by_id(places, "names")["way/10"] == "Lidl"
    assert by_id(places, "notable")["node/14"], "the point takes the outline's Wikidata tag"
    assert by_id(places, "sensitive")["node/13"], "a second tag makes it a place of health"
    assert {"Skipped 1 without a name", "Skipped 1 mapped twice"} <= set(lines)


def test_a_truncated_extract_is_refused(extract):
    extract.write_bytes(extract.read_bytes()[:-20])
    with pytest.raises(InputError, match="not a whole OpenStreetMap extract"):
        read_places(extract)


def test_category_paths():
    assert osm_categories({"amenity": "cafe", "building": "apartments"}) == ["Food > Café"]
    assert osm_categories({"tourism": "attraction", "historic": "castle"})[0] == "Sights > Castle"
    assert osm_categories({"tourism": "information", "information": "board"}) == []
    assert overture_category("thai_restaurant") == "Food > Restaurant > Thai restaurant"
    assert overture_category("food_and_drink", "bar") == "Food and drink > Bar"
    assert overture_category("health_food_store") == "Shop > Health food store"


def test_overture_parquet(tmp_path):
    path = tmp_path / "places [1].parquet"
    rows = [("a", 24.9, "cafe", [], 0.9), ("b", 24.9, "spas", ["abortion_clinic"], 0.9)]
    rows += [("c", 24.9, "bar", [], 0.1), ("d", 26.0, "bar", [], 0.9)]
    with duckdb.connect() as database:
        database.execute(
            """CREATE TABLE places (id TEXT, geometry BLOB,
               bbox STRUCT(xmin REAL, xmax REAL, ymin REAL, ymax REAL),
               names STRUCT("primary" TEXT), categories STRUCT("primary" TEXT, alternate TEXT[]),
               brand STRUCT(names STRUCT("primary" TEXT)), confidence REAL)"""
        )
        for name, lon, category, others, confidence in rows:
            point = struct.pack("<BIdd", 1, 1, lon, 60.2)
            box = {"xmin": lon, "xmax": lon, "ymin": 60.2, "ymax": 60.2}
            categories, brand = {"primary": category, "alternate": others}, {"names": {"primary": "Chain"}}
            values = [name, point, box, {"primary": name.upper()}, categories, brand, confidence]
            database.execute("INSERT INTO places VALUES (?, ?, ?, ?, ?, ?, ?)", values)
        database.execute(f"COPY places TO '{path}'")
    lines = []
    places = read_places(path, bbox="24,60,25,61", report=lines.append)
    assert (places.ids, places.names, places.brands) == (["a", "b"], ["A", "B"], ["Chain", "Chain"])
    assert (places.categories[0], places.lat[0], places.lon[0]) == ("Food > Café", 60.2, 24.9)
    assert places.sensitive.tolist() == [False, True]
    assert "Skipped 1 outside the box" in lines


def feature(properties, coordinates=(24.9, 60.2), **more):
    return {"type": "Feature", "properties": properties, "geometry": {"coordinates": coordinates}, **more}


def test_geojson_with_columns_tags_or_overture_properties(tmp_path):
    square = [[[[24, 60], [25, 60], [25, 61], [24, 60]]]]
    features = [
        feature({"Name": "Plain", "Category": "Park", "weight": 2}, square, id=7),
        feature({"@id": "node/1", "name": "Tagged", "amenity": "pub"}, id=0),
        feature({"names": {"primary": "Nested"}, "categories": {"primary": "museum"}}, id="gers"),
        {"type": "Feature", "id": "nowhere", "properties": None, "geometry": None},
    ]
    path = tmp_path / "places.geojson"
    for text in (json.dumps({"features": features}), "\n".join(map(json.dumps, features))):
        path.write_text(text)
        places = read_places(path)
        assert places.ids == ["7", "node/1", "gers", "nowhere"]
        assert places.categories == ["Park", "Nightlife > Pub", "Culture > Museum", ""]
        assert (places.lat[0], places.lon[0], places.weight[0]) == (60.5, 24.5, 2)


@pytest.mark.parametrize(
    ("features", "cause"),
    [
        ([], "no places"),
        ([feature({}, id=1)] * 2, "duplicate place id '1'"),
        ([feature({}, (31.2, 121.5), id=1)], "place number 1.*swapped"),
        ([feature({}, (385_000, 6_672_000), id=1)], "not a position"),
        ([feature({}, [[], "x"], id=1)], "not pairs"),
        ([feature({}, 5, id=1)], "not pairs"),
    ],
)
def test_bad_geojson(tmp_path, features, cause):
    (tmp_path / "bad.geojson").write_text(json.dumps({"features": features}))
    with pytest.raises(InputError, match=cause):
        read_places(tmp_path / "bad.geojson")


@pytest.mark.parametrize("attributes", ['id="1t"', 'id="1" lat="6 " lon="2"'])
def test_an_extract_with_a_broken_number_gets_one_line(tmp_path, attributes):
    (tmp_path / "a.osm").write_text(f'<osm version="0.6"><node {attributes}/></osm>')
    with pytest.raises(InputError, match="not a whole OpenStreetMap"):
        read_places(tmp_path / "a.osm")


def test_an_outline_with_a_way_of_id_0_is_skipped(tmp_path):
    (tmp_path / "a.osm").write_text(
        '<osm version="0.6"><node id="1" lat="1" lon="1"/><way id="0"><nd ref="1"/></way>'
        '<relation id="2"><member type="way" ref="0" role="outer"/><tag k="type" v="multipolygon"/>'
        '<tag k="name" v="Green"/><tag k="leisure" v="park"/></relation></osm>'
    )
    with pytest.raises(InputError, match="1 whose outline is not in the extract"):
        read_places(tmp_path / "a.osm")
