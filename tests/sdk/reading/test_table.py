import csv
import gzip
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deckg.errors import InputError
from deckg.reading.files import open_text
from deckg.reading.headings import LAT, LON, NAME, PLACE_ID, SEPARATORS, WHEN
from deckg.reading.table import Table

NAMES = {"place_id": PLACE_ID, "name": NAME, "lat": LAT, "lon": LON, **WHEN}
CLEAN = "place_id,name,lat,lon\n007,Café,60.5,24.5\n8,Bar,61.5,25.5\n"


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return Table(path, NAMES, [("place_id",)], **{"max_lines": 20_000} | options).read()

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=|\n" + CLEAN.replace(",", "|"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("é", "e\u0301"),
        "Our places\nName,Spring list\n\n" + CLEAN + " \n,,,\nTotal,,122,50\n",
        CLEAN.replace("place_id,name,lat,lon", "Venue ID,TITLE,Latitude (°),lng"),
        CLEAN.replace("\n8", "\nplace_id,name,lat,lon\n8"),
    ],
)
def test_a_table_as_people_save_it(read, content):
    rows = read(content)
    assert rows.texts("place_id") == ["007", "8"]
    assert rows.texts("name") == ["Café", "Bar"]
    assert rows.positions() == [(60.5, 24.5), (61.5, 25.5)]


def test_a_place_may_be_called_total(read):
    assert read("name,place_id\nShell,1\nTotal,2\n").texts("name") == ["Shell", "Total"]


def test_totals_under_names(read):
    rows = "name,place_id,lat,lon\nShell,1,40,3\nEsso,2,41,3\nTotal,,81,6\nGrand total:,,,\n"
    assert read(rows).texts("name") == ["Shell", "Esso"]


def test_the_encoding_may_show_late_or_at_the_end_of_a_chunk(read):
    rows = "1,A Cafe\n" * 7_279  # with the header, 11 bytes short of 64 KiB
    for padding in range(3, 10):
        for encoding, name in (("utf-8", "星巴克"), ("cp1252", "Töölön Sävy")):
            content = f"place_id,name\n{rows}2,{'x' * padding} {name}\n".encode(encoding)
            assert read(content).texts("name")[-1].endswith(name)


@given(st.text(st.characters(categories=["L", "N", "S"]), min_size=1))
def test_utf_8_is_never_taken_for_anything_else(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.txt"
    path.write_text(text, encoding="utf-8")
    with open_text(path) as file:
        assert file.read() == text


def test_gzip(read):
    packed = gzip.compress(CLEAN.encode())
    assert len(read(packed, "table.CSV.GZ")) == 2
    with pytest.raises(InputError, match="not a whole gzip"):
        read(packed[:-12], "table.csv.gz")
    with pytest.raises(InputError, match="200 times its size"):
        read(gzip.compress(b"place_id,note\n" + (b"a," + b"x" * 90_000 + b"\n") * 300), "table.csv.gz")


@pytest.mark.parametrize(
    "content",
    ["place_id" + "," * 16_000 + "\n" + "a\n" * 1000, "place_id,note\n" + f"a,{'x' * 20_000}\n" * 1000],
    ids=["a wide header", "long rows"],
)
def test_columns_that_are_not_read_are_not_held(read, content):
    content = content.encode()
    tracemalloc.start()
    try:
        assert len(read(content)) == 1000
        assert tracemalloc.get_traced_memory()[1] < 10 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        ("place_id\n", "a header and no rows"),
        ("colour,size\nred,1\n", "needs a header with the columns place_id; line 1 has 'colour, size'"),
        ("place_id,Place ID\n1,2\n", "two columns"),
        (CLEAN.replace(".", ","), "line 2: 6 cells under 4 headings"),
        (CLEAN.replace("Bar", '"Bar'), "line 3: a quote"),
        ("Title\n" + CLEAN.replace("61.5", "north"), "line 4, lat: 'north' is not a number"),
        ("place_id,lat\n1,60\n", "both a lat and a lon"),
        (CLEAN.replace("Bar", "スターバックス渋谷").encode("cp932", "ignore"), "save it as UTF-8"),
        ("place_id\n" + "x" * 200_000, "line 2: over 100,000 characters"),
        ("place_id" + ",a" * 3_000, "limit of 2,000 columns"),
        ("place_id\n" + ('"\n",' + "a," * 40_000) * 20, "line 2: a row of over 1,000,000 characters"),
        ("place_id\n" + "\n" * 30_000, "limit of 20,000 lines"),
    ],
    ids=lambda value: value[:30],
)
def test_errors_name_the_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content).positions()


def test_a_late_row_settles_the_order_of_day_and_month(read):
    rows = read("place_id,time\n" + "1,03/04/2024\n" * 6_000 + "1,25/04/2024\n")
    assert {when.month for when in rows.times()} == {4}


@pytest.mark.parametrize(
    "content",
    [
        "place_id,date,time,tz\n1,15.6.2024,12:00,Europe/Helsinki\n",
        "place_id,utcTimestamp,timezoneOffset\n1,2024-06-15 09:00,180\n",
        "place_id,date,time\n1,2024-06-15,2024-06-15T12:00+03:00\n",
    ],
)
def test_a_time_from_several_columns(read, content):
    assert read(content).times()[0].isoformat() == "2024-06-15T12:00:00+03:00"


def test_the_user_can_choose_a_column(read):
    assert read("place_id,name,nimi\n1,a,b\n", chosen={"name": "Nimi"}).texts("name") == ["b"]
    with pytest.raises(InputError, match="no column 'Nom'"):
        read(CLEAN, chosen={"name": "Nom"})


@given(st.lists(st.text("ab,;|\"'é", min_size=1), min_size=1), st.sampled_from(SEPARATORS))
def test_cells_survive_any_separator(tmp_path_factory, names, separator):
    path = tmp_path_factory.getbasetemp() / "cells.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([("place_id", "name"), *enumerate(names)])
    assert Table(path, NAMES, [("place_id",)], max_lines=1_000).read().texts("name") == names
