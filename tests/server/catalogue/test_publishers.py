import csv
import json

import pytest

from deckg.errors import InputError
from deckg_server.catalogue import read_places
from deckg_server.catalogue.entries import Findings
from deckg_server.catalogue.sensitivity import mark, withheld


@pytest.fixture(params=["csv", "geojson"])
def read(request, tmp_path):
    """The same flat records, as a table or as features, all at one spot."""

    def read(*records):
        path = tmp_path / f"places.{request.param}"
        if request.param == "geojson":
            point = {"coordinates": [24.9, 60.2]}
            path.write_text(json.dumps([{"properties": record, "geometry": point} for record in records]))
        else:
            with path.open("w", newline="", encoding="utf-8") as file:
                table = csv.DictWriter(
                    file, ["lat", "lon", *{key: 0 for record in records for key in record}]
                )
                table.writeheader()
                table.writerows({"lat": 60.2, "lon": 24.9, **record} for record in records)
        return mark(read_places(path), [], [], Findings())

    return read


def tagged(*listings):
    for number, listing in enumerate(listings):
        yield {"@id": f"node/{number}", "name": f"N{number}"} | dict(t.split("=") for t in listing.split())


def test_secondary_tags(read):
    sensitive = """amenity=bar lgbtq=yes, amenity=pub lgbtq:men=primary, amenity=school religion=jewish,
        amenity=cafe social_facility=outreach, leisure=garden community_centre:for=immigrant, office=union,
        building=house historic=yes, office=insurance company=law"""
    ordinary = """amenity=bar lgbtq=welcome, amenity=school religion=none, historic=castle,
        leisure=garden community_centre:for=child, building=house historic=yes tourism=museum"""
    places = read(*tagged(*f"{sensitive},{ordinary}".split(",")))
    assert withheld(places).tolist() == [True] * 8 + [False] * 5


def test_a_name_counts_only_where_the_tag_says_little(read):
    names = "Asianajotoimisto Aho", "Fysioterapia Aho", "Aho International", "Temple Bar"
    records = tagged("office=company", "shop=yes", "office=company", "amenity=pub")
    places = read(*(record | {"name": name} for record, name in zip(records, names, strict=True)))
    assert places.sensitive.tolist() == [True, True, False, False]
    assert withheld(places).tolist() == [True, True, True, False]


def test_ended_doubled_and_translated_places(read):
    places = read(
        *tagged(
            *("tourism=museum name=Twice", "tourism=museum name=Twice", "amenity=cafe end_date=2020-01"),
            *("amenity=cafe end_date=2999", "historic=ruins end_date=1700", "amenity=pub name= name:en=Inn"),
        )
    )
    assert places.names == ["Twice", "N3", "N4", "Inn"]


def test_an_overpass_table(tmp_path):
    path = tmp_path / "export.tsv"
    path.write_text("@id\t@type\tname\tamenity\n7\tnode\tA\tcafe\n7\tWay\tB\tdentist\n")
    places = read_places(path)
    assert (places.ids, places.categories) == (["node/7", "way/7"], ["Food > Café", "Health > Dentist"])


def test_a_table_of_ones_own_keeps_its_rows_whatever_its_other_columns(tmp_path):
    path = tmp_path / "own.csv"
    path.write_text("id,name,amenity,building,confidence\n1,A,Library,North,0.1\n2,B,,South,high\n")
    assert read_places(path).categories == ["Library", ""]


@pytest.mark.parametrize(
    ("name", "code"), [("primary_name", "primary_category"), ("names.primary", "categories.main")]
)
def test_flattened_overture(read, name, code):
    rows = [("a", "cafe", 0.9, ""), ("b", "spas", 0.9, "[gym, abortion_clinic]"), ("c", "bar", 0.1, "")]
    places = read(
        *({"id": i, name: i, code: c, "confidence": p, "categories.alternate": o} for i, c, p, o in rows)
    )
    assert (places.names, places.categories[0]) == (["a", "b"], "Food > Café")
    assert places.sensitive.tolist() == [False, True]
    with pytest.raises(InputError, match=r"(line 2|number 1): .*high"):
        read({"id": "a", name: "a", code: "cafe", "confidence": "high"})


def test_older_overture(tmp_path):
    properties = {"id": "a", "names": {"primary": "A"}, "categories": {"main": "dentist", "alternate": None}}
    (tmp_path / "old.geojson").write_text(json.dumps([{"properties": properties}]))
    assert read_places(tmp_path / "old.geojson").categories == ["Health > Dentist"]


def test_foursquare(read):
    cafe = "Dining and Drinking > Cafe, Coffee, and Tea House"
    rows = [
        (f"['{cafe}', 'Retail']", "", ""),
        (f"[{cafe}, Health and Medicine > Doctor's Office]", "NULL", ""),
        (f'["{cafe}"]', "", "[privatevenue]"),
        (f"[{cafe}]", "2019-03-01", ""),
        (f"[{cafe}]", "", "['duplicate' 'doesnt_exist']"),
    ]
    columns = "fsq_place_id", "fsq_category_labels", "date_closed", "unresolved_flags"
    places = read(*(dict(zip(columns, (f"f{i}", *row), strict=True)) for i, row in enumerate(rows)))
    assert places.categories == [cafe] * 3
    assert places.sensitive.tolist() == [False, True, True]


def test_a_revealing_column_counts_in_any_table_but_an_empty_value_does_not(read):
    values = "muslim", "NULL", "false"
    places = read(*({"id": value, "category": "School", "religion": value} for value in values))
    assert places.sensitive.tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("tags", "category"),
    [
        ("amenity=cafe opening_hours=off", None),
        ("amenity=cafe disused=yes", None),
        ("amenity=cafe end_date=3/25/2020", None),
        ("amenity=cafe end_date=43915", None),
        ("amenity=cafe end_date=~1990", None),
        ("amenity=cafe end_date=25.3.2099", "Food > Café"),
        ("amenity=cafe historic=building end_date=2019", "Sights > Historic site"),
        ("tourism=museum historic=castle end_date=1809", "Culture > Museum"),
        ("historic=ruins abandoned=yes", "Sights > Ruins"),
        ("amenity=place_of_worship ruins=yes disused=yes", "Sights > Ruins"),
        ("leisure=swimming_pool access=private", None),
        ("leisure=garden access=customers", "Outdoors > Garden"),
        ("building=apartments access=private", "Residence > Apartments"),
        ("amenity=shelter shelter_type=public_transport", None),
        ("amenity=shelter highway=bus_stop", None),
        ("amenity=shelter shelter_type=basic_hut", "Outdoors > Hut"),
        ("natural=water water=wastewater", None),
        ("natural=water water=reservoir reservoir_type=sewage", None),
        ("natural=water water=shallow", "Outdoors > Lake"),
        ("natural=water", "Outdoors > Lake"),
        ("man_made=tower tower:type=communication", None),
        ("man_made=tower tower:type=communication tourism=viewpoint", "Sights > Viewpoint"),
    ],
)
def test_what_is_a_place_to_visit(read, tags, category):
    assert read(*tagged("amenity=pub", tags)).categories[1:] == ([category] if category else [])
