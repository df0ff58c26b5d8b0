import csv
import json
import zlib
from dataclasses import replace
from datetime import datetime
from functools import partial

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from deckg import Device, Term, wire
from deckg.cli import main
from deckg.errors import InputError, PackError
from deckg.pack.format import seal, unseal
from deckg.pack.keys import key, tokens
from deckg.pack.phrasebook import Phrasebook
from deckg.search.lexicon import ENGLISH
from deckg_server.build import build_city
from deckg_server.catalogue import read_places
from deckg_server.vocabulary.english import listed
from tests.operators import KEY, spot

PLACES = """\
verso|Verso|Food > Restaurant|Vegan;Vegan options;Outdoor seating|
grill|Harbour Grill|Food > Restaurant|Vegan options|
steak|Pihvi|Food > Restaurant > Steak house|Steak house|
fuku|Fuku|Food > Restaurant > Sushi|Sushi;Japanese|
kiku|Kiku|Food > Restaurant > Sushi|Sushi;Japanese;Wi-Fi|
sun|Sushi Sun|Food > Restaurant||
kebab|Pippuri|Food > Fast food > Kebab|Kebab|
bean|Thirsty Bear|Food > Café|Wi-Fi|
ekberg|Ekberg|Food > Café||
thai|Orchid|Dining > Thai restaurant||
soap|Saippua|Shop > Cosmetics|Vegan options|
books|Sivu|Shop > Books||
hotel|Park Hotel|Accommodation > Hotel|Wi-Fi|
park|Esplanadi|Outdoors > Park||
hair|Sakset|Service > Hairdresser||
drugs|Kruunu|Health > Pharmacy|Wheelchair access|
art|Taidehalli|Culture > Museum|Wheelchair access|
dome|Helsingin tuomiokirkko|Worship > Place of worship|Christian|Helsinki Cathedral
zh|星巴克咖啡(人民广场店)|餐饮 > 咖啡厅||
ja|スターバックス 渋谷店|カフェ||
ko|스타벅스 강남점|카페||
ar|مَقْهَى الأَصِيل|مقهى||
fa|کافه نادری|کافه||
he|קָפֶה גְּרֶג|בית קפה||
kappeli|Kappeli|Food > Restaurant||
market|Torikauppa|Shop > Supermarket||
stop|Ateneum Museum|Transport > Railway station||
ateneum|Ateneum Museum|Culture > Museum||
zara|Zara|Shop > Clothes||
lindex|Lindex|Shop > Clothes||
hall|Kaupungintalo|Service > Townhall||Hôtel de ville de Helsinki
inn|Grand Helsinki Hotel|Accommodation > Hotel||
gym|Pulssi|Leisure > Gym > Women only||
hm|H&M|Shop > Clothes||
k1|K-Market|Shop > Hardware||
k2|K-Market Kamppi|Shop > Hardware||
lockers|Lockers at K-Market|Service > Parcel locker||
rock|Hard Rock Cafe Helsinki|Culture > Theatre||
mac|McDonald's|Food > Fast food||
hes|Hesburger|Food > Fast food||
forex|Forex Bank|Service > Bureau de change||
change|ChangeGroup|Service > Bureau de change||
best|Best Western|Outdoors > Playground||
plus|Best Western Plus Airport|Outdoors > Playground||
fedex|Print with FedEx|Service > Copyshop||
k3|K-Market|Shop > Hardware||
picnic|Picnic|Food > Bakery||
loaf|Leipä|Food > Bakery||"""


@pytest.fixture(scope="module")
def street(tmp_path_factory):
    """The places stand 100 m apart."""
    table = tmp_path_factory.mktemp("street") / "places.csv"
    with table.open("w", encoding="utf-8", newline="") as file:
        rows = [(*line.split("|"), *spot(100 * i)) for i, line in enumerate(PLACES.splitlines())]
        csv.writer(file).writerows([("id", "name", "category", "tags", "other names", "lat", "lon"), *rows])
    return build_city("Street", read_places(table)).pack


def installed(pack, folder):
    (folder / "offered").write_bytes(seal(pack, KEY))
    device = Device(folder / "home")
    device.install(folder / "offered")
    return device


@pytest.fixture(scope="module")
def stranger(street, tmp_path_factory):
    with installed(street, tmp_path_factory.mktemp("stranger")) as device:
        yield device


def ids(device, n=30, **arguments):
    return [pick.place.id for pick in device.recommend(n, **arguments)]


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ("bookshop", "books"),
        ("book stores", "books"),
        ("park", "park"),
        ("restaurant", "fuku grill kappeli kiku steak sun thai verso"),
        ("wifi", "bean hotel kiku"),
        ("café with Wi-Fi", "bean"),
        ("a cheap vegan lunch", "grill verso"),
        ("kebab shop", "kebab"),
        ("thai", "thai"),
        ("sushi or kebab", "fuku kebab kiku sun"),
        ("sushi without wifi", "fuku sun"),
        ("somewhere to sleep", "hotel inn"),
        ("sleeping", "hotel inn"),  # the encoder's guess
        ("I need a haircut", "hair"),
        ("hotel near the museum", "hotel inn"),
        ("suhsi", "fuku kiku sun"),
        ("kirjakauppa", "books"),
        ("museossa", "art ateneum"),
        ("kampaamoja", "hair"),
        ("bokhandel", "books"),
        ("ekbreg", "ekberg"),
        ("Ekberg cafe", "ekberg"),
        ("Ekberg restaurant", "ekberg"),  # near enough
        ("Ekberg bookshop", "books"),
        ("thirsty bear cafe", "bean"),
        ("Kappeli restaurant", "kappeli"),  # which also means a chapel
        ("ruokakauppa", "market"),
        ("vegaaniravintola", "grill verso"),
        ("sushipaikka", "fuku kiku sun"),
        ("Thirty Bear", "bean"),
        ("Park Hotel", "hotel"),
        ("work out", "gym"),
        ("I want to go to Ekberg", "ekberg"),
        ("ekbergille", "ekberg"),
        ("h and m", "hm"),
        ("kmarket", "k1 k2 k3"),
        ("hardrock cafe", "rock"),
        ("fed ex", "fedex"),
        ("macdonalds", "mac"),  # a slip that the English table knows as a word
        ("best western", "best plus"),
        ("directions to ekberg", "ekberg"),
        ("fast food, not hesburger", "kebab mac"),
        ("Helsinki Cathedral", "dome"),
        ("星巴克人民广场", "zh"),
        ("すたーばっくす渋谷", "ja"),
        ("스타벅스강남점", "ko"),
        ("مقهى الاصيل", "ar"),
        ("كافه نادري", "fa"),
        ("קפה גרג", "he"),
        ("wheelchair accessible", "art"),  # a pharmacy comes only to those who ask for one
        ("painkillers", "drugs"),
        ("Kruunu", "drugs"),
        ("xqzzy", ""),
        ("zoo", ""),
        ("mosque", ""),
        ("ethiopian restaurant", ""),
        ("vegan museum", ""),
        ("quantum chromodynamics", ""),
    ],
)
def test_a_request_gives_the_places_that_fit_and_no_others(stranger, query, wanted):
    assert sorted(ids(stranger, query=query)) == wanted.split()


def test_the_better_fit_comes_first(stranger):
    assert ids(stranger, query="sushi")[-1] == "sun"
    assert ids(stranger, query="vegan")[0] == "verso"
    assert ids(stranger, query="ateneum museum", near=spot(2_500)) == ["ateneum", "stop"]
    assert ids(stranger, query="zara store", near=spot(3_000))[0] == "zara"


def test_a_name_leads_although_it_is_also_a_word_for_its_kind(stranger):
    assert ids(stranger, query="hesburger", near=spot(600)) == ["hes", "kebab", "mac"]
    assert ids(stranger, query="forex", near=spot(4_400)) == ["forex", "change"]
    assert ids(stranger, query="picnic bakery")[0] == "picnic"


def test_a_chain_comes_before_other_places_that_mention_it(stranger):
    assert ids(stranger, query="k market", near=spot(3_600))[3:] == ["lockers"]


def test_a_common_word_in_one_name_puts_no_other_place_of_the_kind_out(stranger):
    assert ids(stranger, query="hotel in helsinki")[:2] == ["inn", "hotel"]


def test_it_says_how_it_read_the_request(stranger):
    read = stranger.interpret("cheap suhsi with wifi")
    assert read.terms == (Term("suhsi", ("Sushi",)), Term("wifi", ("Wi-Fi",)))
    assert (read.places, read.english) == (1, "Read as Sushi + Wi-Fi. Left out: cheap.")
    assert stranger.interpret("zoo").english == "Read as Zoo. No place in this city fits."


def test_position_and_history_order_the_places_that_fit(street, tmp_path):
    noon = datetime.fromisoformat("2026-03-03T12:00")
    with installed(street, tmp_path) as device:
        japanese = partial(ids, device, query="japanese", at=noon)
        assert japanese(near=spot(-200))[0] == "fuku"
        assert japanese(near=spot(900))[0] == "kiku"
        for place in ("kiku", "kiku", "park"):
            device.check_in(place, at=noon)
        assert japanese() == ["kiku", "fuku"]
        assert japanese(new_only=True) == ["fuku"]


def test_within_is_a_limit(stranger):
    assert sorted(ids(stranger, near=spot(1_500), within=150)) == ["art", "hair"]  # not the pharmacy
    assert ids(stranger, query="sushi", near=spot(0), within=350) == ["fuku"]
    assert ids(stranger, category="café", near=spot(900), within=150) == ["ekberg"]
    assert ids(stranger, query="sushi", near=spot(2_000), within=10) == []


def test_like_gives_the_most_alike_but_not_the_place_itself(stranger):
    alike = ids(stranger, like="fuku")
    assert alike[0] == "kiku"
    assert {"fuku", "hotel"}.isdisjoint(alike)
    assert ids(stranger, like="Kiku", query="wifi") == ["bean"]


def test_a_category_may_be_a_tag_or_in_another_language(stranger):
    assert ids(stranger, category="kirjakauppa") == ["books"]
    assert "zh" in ids(stranger, category="咖啡")
    assert sorted(ids(stranger, category="japanese")) == ["fuku", "kiku"]


def test_categories_and_tags_are_listed(stranger):
    assert next(iter(stranger.categories().items())) == ("Food > Restaurant", 7)
    assert stranger.tags()["Wi-Fi"] == 3


def test_other_names_and_other_spellings_check_in_and_import(street, tmp_path):
    with installed(street, tmp_path) as device:
        assert device.check_in("helsinki cathedral").place_id == "dome"
        assert device.check_in("קפה גרג").place_id == "he"
        lat, lon = spot(1_700)
        (tmp_path / "visits.csv").write_text(
            f"name,lat,lon,time\nHelsinki Cathedral,{lat},{lon},2025-05-05 12:00"
        )
        device.import_history(tmp_path / "visits.csv")
        assert [(visit.place_id, visit.confirmed) for visit in device.history()][-1] == ("dome", True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"query": " "}, "from 1 to 32 words"),
        ({"query": "a" * 301}, "300 characters"),
        ({"query": 3}, "query must be text"),
        ({"within": 100}, "needs near"),
        ({"within": float("nan"), "near": spot(0)}, "more than 0"),
        ({"like": "nowhere"}, "no place"),
        ({"category": "Ekberg"}, "no category"),
    ],
)
def test_bad_arguments_are_named(stranger, arguments, message):
    with pytest.raises(InputError, match=message):
        stranger.recommend(**arguments)


@settings(suppress_health_check=[HealthCheck.too_slow], deadline=None)
@given(
    st.lists(
        st.text(max_size=6) | st.sampled_from(["no", "or", "near", "the", "sushi", "咖", "park", "shop"]),
        max_size=5,
    )
)
def test_any_text_is_read_or_refused(stranger, words):
    if (text := " ".join(words)).strip():
        assert len(stranger.recommend(30, query=text)) == stranger.interpret(text).places
        stranger.search(text)


def test_the_command_prints_the_reading_and_the_picks(stranger):
    def run(*arguments):
        return CliRunner().invoke(main, ["--home", str(stranger.home), *arguments]).output

    assert run("recommend", "somewhere", "to", "sleep").startswith("Read as Hotel.\n")
    assert "hotel  Park Hotel" in run("recommend", "somewhere", "to", "sleep")
    assert json.loads(run("recommend", "--like", "fuku", "--json"))[0]["place"]["id"] == "kiku"
    assert json.loads(run("tags", "--json")) == stranger.tags()


def test_a_pack_without_words_still_searches_in_english_and_by_names(street, tmp_path):
    with installed(replace(street, phrasebook=None), tmp_path) as device:
        assert [ids(device, query=text) for text in ("bookshop", "sivu", "kirjakauppa")] == [
            ["books"],
            ["books"],
            [],
        ]


@pytest.mark.parametrize("field", ["meanings", "strengths"])
@pytest.mark.parametrize("spoil", [lambda a: a[1:], lambda a: np.full_like(a, np.iinfo(a.dtype).max)])
def test_a_damaged_phrasebook_is_refused(street, field, spoil):
    book = replace(street.phrasebook, **{field: spoil(getattr(street.phrasebook, field))})
    with pytest.raises(PackError, match=field):
        unseal(seal(replace(street, phrasebook=book), KEY)).open()


def test_the_english_table_is_in_step_with_its_sources():
    """If not, run `deckg-server english`."""
    table = wire.decode(zlib.decompress(ENGLISH.read_bytes()), Phrasebook)
    senses = list(table.senses)
    held = {
        (phrase.encode(), senses[sense]) for phrase, sense in zip(table.phrases, table.meanings, strict=True)
    }
    assert {(key(tokens(phrase)), sense) for phrase, sense in listed()} <= held
