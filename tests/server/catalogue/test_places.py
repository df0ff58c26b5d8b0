import subprocess
import sys

import numpy as np
import pytest

from deckg.errors import InputError
from deckg_server.catalogue import appeal, read_places

PLACES = """ID,Title,Type,Latitude,Longitude,Weight,Wikidata,Owner
007,Kappeli,Food>Restaurant,60.1676,24.9503,2.5,Q1,1
7,Ateneum,Culture > Museum,60.1701,24.9441,,,2
8,Night Owl,Nightlife > Casino,60.2001,24.9600,,,3
9,Dr Aho,Health > Clinic,,,,,4
"""


@pytest.fixture
def write(tmp_path):
    def write(text, name="places.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def test_usual_column_names_are_recognised_and_reported(write):
    lines = []
    places = read_places(write(PLACES), report=lines.append)
    assert places.ids == ["007", "7", "8", "9"]
    assert places.categories[0] == "Food > Restaurant"
    assert places.weight.tolist() == [2.5, 1, 1, 1]
    assert places.notable.tolist() == [True, False, False, False]
    assert np.isnan(places.lat[3])
    assert "Kept 4 places" in lines[0]
    assert {"Ignored the columns Owner", "1 sensitive: Clinic (1)"} <= set(lines)


def test_only_ids_are_required(write):
    places = read_places(write("place_id\na\nb\n"))
    assert (places.ids, places.names, places.weight.tolist()) == (["a", "b"], ["", ""], [1, 1])


def test_ids_made_from_names_survive_reordering_and_respelling(write):
    first = read_places(write("name,lat,lon\nCafé A,60.1,24.9\nB,60.2,24.9\n"))
    second = read_places(write("name,lat,lon\nB,60.20,24.9\nCAFE A,60.1,24.9\n"))
    assert first.ids == second.ids[::-1]


def test_a_box_cuts_and_says_why(write):
    lines = []
    assert read_places(write(PLACES), bbox="24.9,60.1,25,60.18", report=lines.append).ids == ["007", "7"]
    assert "Skipped 1 outside the box" in lines


def test_a_box_may_cross_the_180th_meridian(write):
    path = write("id,lat,lon\na,-16.8,179.9\nb,-16.8,-179.9\nc,-16.8,170\n")
    assert read_places(path, bbox=(179, -17, -179, -16)).ids == ["a", "b"]


def test_the_operator_extends_the_sensitive_list(write):
    lines = []
    places = read_places(write(PLACES), sensitive=["CASINOS", "typo"], report=lines.append)
    assert places.sensitive.tolist() == [False, False, True, False]
    assert any("No category matches" in line and "typo" in line for line in lines)


def test_overrides(write):
    overrides = write("id;action;category\n7;Feature;\n8;exclude;\n9;;Shop\ngone;exclude;\n", "overrides.csv")
    lines = []
    places = read_places(write(PLACES), overrides=overrides, report=lines.append)
    assert places.ids == ["007", "7", "9"]
    assert places.weight[1] > 1
    assert (places.categories[2], places.sensitive[2]) == ("Shop", True)
    assert any("lacks" in line and "gone" in line for line in lines)
    with pytest.raises(InputError, match="line 2, action: 'promote' should be feature"):
        read_places(write(PLACES), overrides=write("id,action\n7,promote\n", "overrides.csv"))


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("", {}, "is empty"),
        (PLACES + "7,Again\n", {}, "lines 3 and 6: duplicate place id '7'"),
        (PLACES + ",No id\n", {}, "line 6: ID is empty"),
        (PLACES.replace("2.5", "-1"), {}, "line 2, Weight"),
        ("id,lat,lon\n1,121.5,31.2\n", {}, "line 2.*swapped"),
        (PLACES.replace("60.2001,24.9600", "24.9600,60.2001"), {}, "line 4.*swapped"),
        (PLACES.replace("Latitude,Longitude", "Longitude,Latitude"), {}, "swapped"),
        ("id,lat,lon\n1,-74.0,40.7\n2,-73.9,40.8\n3,-73.9,40.7\n", {}, "swapped"),
        (PLACES, {"bbox": "60.1,24.9,60.3,25"}, "swapped"),
        (PLACES, {"bbox": "1,2,3"}, "WEST,SOUTH,EAST,NORTH"),
        (PLACES, {"bbox": "1,2,3,4"}, "no places to keep; 3 outside the box"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_errors_name_the_cause(write, text, options, cause):
    with pytest.raises(InputError, match=cause):
        read_places(write(text), **options)


@pytest.mark.parametrize("name", ["x.osm.pbf", "x.osm", "x.parquet", "x.geojson", "x.xlsx"])
def test_a_file_that_is_not_what_its_name_says(write, name):
    with pytest.raises(InputError, match=name):
        read_places(write(PLACES, name))


def test_appeal_goes_by_the_last_word_of_the_deepest_level():
    ranked = [
        "Art Museum",
        "Food > Café",
        "wine_bar",
        "Shop > Garden",
        "c1 > c2",
        "Bank",
        "Transport > Parking",
    ]
    values = list(map(appeal, ranked))
    assert values == sorted(set(values), reverse=True)
    assert appeal("c1 > c2") == appeal("") == 0


def test_heavy_libraries_wait_for_a_file_that_needs_them():
    code = "import sys, deckg_server.catalogue; print({'torch', 'duckdb', 'osmium'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
