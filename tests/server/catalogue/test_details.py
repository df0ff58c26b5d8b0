import json

import pytest

from deckg_server.catalogue import read_places
from deckg_server.catalogue.details import Details, osm_labels
from deckg_server.catalogue.merging import merge
from deckg_server.graph.knowledge import build_graph


@pytest.fixture
def table(tmp_path):
    def table(*lines, name="places.csv"):
        (tmp_path / name).write_text("\n".join(lines), encoding="utf-8")
        return tmp_path / name

    return table


def catalogue_of(places):
    return build_graph(places, None, print).catalogue


@pytest.mark.parametrize(
    ("tags", "labels"),
    [
        ({"cuisine": "sushi; thai,ice_cream"}, {"Sushi", "Thai", "Ice cream"}),
        ({"diet:vegan": "yes"}, {"Vegan options", "Vegetarian options"}),
        ({"diet:vegan": "only"}, {"Vegan", "Vegan options", "Vegetarian", "Vegetarian options"}),
        ({"cuisine": "vegetarian", "diet:vegan": "no"}, {"Vegetarian", "Vegetarian options"}),
        ({"wheelchair": "limited", "internet_access": "wlan"}, {"Some wheelchair access", "Wi-Fi"}),
        ({"wheelchair": "no", "internet_access": "wired", "outdoor_seating": "terrace"}, {"Outdoor seating"}),
    ],
)
def test_openstreetmap_tags_get_labels(tags, labels):
    assert set(osm_labels(tags)) == labels


def test_a_table_gives_tags_and_details_to_the_catalogue_and_the_graph(table):
    places = read_places(
        table(
            "id,name,category,tags,other names,street address,url,tel",
            "a,Kirja,Café,Wi-Fi; Books,Bok;kirja,1 Quay Road,example.org/kirja,+1 555 0100",
            "b,Toinen,Café,wifi,,,javascript:alert(1),",
        )
    )
    graph = build_graph(places, None, print)
    catalogue = graph.catalogue
    first, second = (catalogue.place(catalogue.row(place_id)) for place_id in "ab")
    assert (first.tags, second.tags) == (("Books", "Wi-Fi"), ("Wi-Fi",))
    assert (first.address, first.phone) == ("1 Quay Road", "+1 555 0100")
    assert (first.website, second.website) == ("https://example.org/kirja", None)
    assert catalogue.names_of(catalogue.row("a")) == ["Kirja", "Bok"]
    assert (graph.triples[1] == graph.relations.index("tag")).sum() == 3
    owners, tags = catalogue.tags.of(catalogue.rows("bab"))
    assert (owners.tolist(), sorted(catalogue.sizes[tags])) == ([0, 1, 1, 2], [1, 2, 2, 2])


def test_each_publisher_gives_details(table):
    osm = {"@id": "node/1", "name": "Talo", "name:sv": "Huset", "amenity": "cafe", "shop": "books"}
    osm |= {"addr:street": "Katu", "addr:housenumber": "2", "contact:phone": "1;2"}
    overture = {"id": "o", "names": {"primary": "Casa", "common": {"en": "House"}}, "phones": ["3"]}
    overture |= {"categories": {"primary": "bar", "alternate": ["thai_restaurant"]}}
    overture |= {"addresses": [{"freeform": "4 Road"}], "websites": ["http://example.org"]}
    foursquare = {"fsq_place_id": "f", "name": "F", "fsq_category_labels": ["Food > Bar", "Food > Pizzeria"]}
    features = [{"properties": one, "geometry": None} for one in (osm, overture, foursquare)]
    assert read_places(table(json.dumps(features), name="places.geojson")).details == [
        Details(("Books",), ("Huset",), "Katu 2", "", "1"),
        Details(("Thai",), ("House",), "4 Road", "http://example.org", "3"),
        Details(("Pizzeria",)),
    ]


def test_merging_keeps_the_tags_of_both_sources(table):
    first = read_places(table("id,name,lat,lon,tags,phone", "a,Kappeli,60,24,Wi-Fi,1"))
    second = read_places(table("id,name,lat,lon,tags,phone,address", "b,Kappeli,60,24,Lunch,2,Park"))
    catalogue = catalogue_of(merge(first, second)[0])
    place = catalogue.place(0)
    assert (place.tags, place.phone, place.address) == (("Lunch", "Wi-Fi"), "1", "Park")
    assert catalogue.names_of(0) == ["Kappeli"]


def test_a_sensitive_tag_makes_its_place_sensitive_whatever_an_override_says(table):
    source = table("id,name,category,tags", "a,A,Shop,Pharmacy", "b,B,Shop,Pharmacy", "c,C,Shop,Toys")
    overrides = table("id,name,tags", "b,,Sweets", "c,Renamed,", name="overrides.csv")
    catalogue = catalogue_of(read_places(source, overrides=overrides))
    rows = catalogue.rows("abc")
    assert [catalogue.place(row).tags for row in rows] == [("Pharmacy",), ("Sweets",), ("Toys",)]
    assert catalogue.sensitive[rows].tolist() == [True, True, False]
