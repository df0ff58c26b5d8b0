import json

import pytest
from click.testing import CliRunner

from deckg.errors import InputError
from deckg_server.catalogue import ChosenColumns, read_check_ins, read_friends, read_places
from deckg_server.cli import main


@pytest.fixture(autouse=True)
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write = lambda name, text: (tmp_path / name).write_text(text)  # noqa: E731
    write(
        "places.csv", "Numero,id,Nimi,Laji,Leveys,Pituus\nk1,x,Aho,Café,60.1,24.9\nk2,y,Suo,Pub,60.2,24.9\n"
    )
    write("visits.csv", "Kuka,Paikka,Milloin\nu1,k1,2024-06-15 12:00\n")
    return write


PLACES = ["place_id=numero", "name=Nimi", "category=Laji", "lat=Leveys", "lon=Pituus"]
VISITS = ["user_id=Kuka", "place_id=Paikka", "time=Milloin"]


def options(choices):
    return [word for choice in choices for word in ("--column", choice)]


def test_each_choice_holds_in_the_tables_that_have_its_heading(write):
    write("more.json", json.dumps([{"id": "x", "Numero": "k3", "Nimi": "Puro"}]))
    chosen = ChosenColumns(PLACES + VISITS)
    places, more = read_places("places.csv", columns=chosen), read_places("more.json", columns=chosen)
    assert (places.ids, places.names, places.lat.tolist()) == (["k1", "k2"], ["Aho", "Suo"], [60.1, 60.2])
    assert (more.ids, more.names) == (["k3"], ["Puro"])
    visits = read_check_ins("visits.csv", chosen)
    assert (visits.people, visits.places, visits.times.tolist()) == (["u1"], ["k1"], [1_718_452_800])
    chosen.check_all_used()


def test_dates_are_read_or_left_out_on_purpose():
    with pytest.raises(InputError, match="--column time=Milloin"):
        read_check_ins("visits.csv", ChosenColumns(VISITS[:2]))
    assert read_check_ins("visits.csv", ChosenColumns([*VISITS[:2], "time="])).times is None


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        ("name=Nmi", "no table has the heading 'Nmi'"),
        ("nam=Nimi", "no column called 'nam'"),
        ("Nimi", "NAME="),
    ],
)
def test_a_slip_is_refused(choice, cause):
    result = CliRunner().invoke(main, ["build", "town", "--places", "places.csv", "--column", choice])
    assert result.exit_code == 1 and cause in result.output


def test_a_member_checks_its_own_table():
    words = ["federate", "check", "--places", "places.csv", "--checkins", "visits.csv"]
    assert "1 of 1 check-ins match" in CliRunner().invoke(main, words + options(PLACES + VISITS)).output


def test_a_city_remembers_its_columns(tmp_path):
    (tmp_path / "town").mkdir()
    (tmp_path / "town" / "city.toml").write_text(
        f"format = 1\nplaces = ['../places.csv']\ncolumns = {PLACES}"
    )
    assert (
        "2 with a name, 2 with a category" in CliRunner().invoke(main, ["build", "town", "--dry-run"]).output
    )


def test_every_command_that_reads_a_table_takes_columns():
    def family(command):
        names = command.list_commands(None) if hasattr(command, "list_commands") else []
        return [command, *(one for name in names for one in family(command.get_command(None, name)))]

    flags = {command.name: {flag for one in command.params for flag in one.opts} for command in family(main)}
    reading = [name for name in flags if flags[name] & {"--places", "--checkins", "--data"}]
    assert len(reading) > 5 and [name for name in reading if "--column" not in flags[name]] == []


def test_recboles_files(write):
    heading = "business_id:token\titem_name:token_seq\tlatitude:float\tlongitude:float\tcategories:token_seq"
    write("a.item", f"{heading}\n007\tAho, Suo\t60.1\t24.9\tPizza, Bars\n")
    write(
        "a.inter", "user_id:token\titem_id:token\trating:float\ttimestamp:float\n1\t007\t4.0\t1718452800.0\n"
    )
    write("a.net", "source_id:token\ttarget_id:token\n1\t2\n")
    places, visits = read_places("a.item"), read_check_ins("a.inter")
    assert (places.ids, places.names, places.lon[0]) == (["007"], ["Aho, Suo"], 24.9)
    assert (places.categories, places.details[0].tags) == (["Pizza"], ("Bars",))
    assert (visits.places, visits.ratings[0], visits.times[0]) == (["007"], 4, 1_718_452_800)
    assert read_friends("a.net") == [("1", "2")]


def test_ids_that_became_numbers_a_row_of_dashes_and_spaced_thousands(write):
    write("a.csv", "OSM_TYPE;OSM_ID;NAME:SV;AMENITY;WEIGHT\n;-;;;-\nNode;7.0;Eds;cafe;1\u00a0200,5\n")
    write("b.csv", "user_id,place_id\n1.0,1.0\n2.0,1.1\n")
    places, visits = read_places("a.csv"), read_check_ins("b.csv")
    assert (places.ids, places.names, places.weight[0]) == (["node/7"], ["Eds"], 1200.5)
    assert (visits.people, visits.places) == (["1", "2"], ["1.0", "1.1"])


def test_a_struct_that_is_cut_short_is_refused(write):
    write("a.csv", "id,names\na,{'primary': Aho\n")
    with pytest.raises(InputError, match=r"line 2: its names.*cut short"):
        read_places("a.csv")
