from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from deckg import Device
from deckg.errors import InputError, StoreError
from deckg_server.build import build_city
from deckg_server.cli import main
from deckg_server.evaluation.splits import select


def build(folder, places):
    return CliRunner().invoke(main, ["build", str(folder), "--places", str(places)])


@pytest.mark.parametrize(
    "table",
    [
        "place_id\na\n",
        "place_id\na\nb\nc\n",
        "place_id,category\na,Café\nb,Café\nc,Park\n",
        "place_id,lat,lon\na,60.1,24.9\nb,60.1,24.9\nc,,\n",
    ],
)
def test_the_barest_catalogues_work_end_to_end(tmp_path, table):
    (tmp_path / "places.csv").write_text(table)
    assert build(tmp_path / "city", tmp_path / "places.csv").exit_code == 0
    with Device(tmp_path / "home") as device:
        device.install(tmp_path / "city" / "city.pack")
        for _ in range(3):
            device.check_in("a")
        device.refine()
        picks = device.recommend()
        for pick in picks:
            device.check_in(pick.place.id)
        device.refine()
        assert device.recommend(new_only=True) == []
    assert (picks[0].place.id, len(picks)) == ("a", table.count("\n") - 1)
    assert 0 < sum(pick.score for pick in picks) <= 1


def test_a_bad_table_changes_nothing(city, tmp_path):
    before = {path.name: path.read_bytes() for path in city.folder.iterdir()}
    (tmp_path / "places.csv").write_text("place_id\na\na\n")
    result = build(city.folder, tmp_path / "places.csv")
    assert (result.exit_code, result.output.count("\n")) == (1, 1)
    assert before == {path.name: path.read_bytes() for path in city.folder.iterdir()}


def test_a_city_that_lost_its_key_does_not_get_a_new_one(city, built):
    city.key_path.unlink()
    with pytest.raises(StoreError, match="devices trust no other key"):
        city.save(built)


def test_a_pack_that_no_device_would_open_does_not_replace_the_last(city, built, monkeypatch):
    monkeypatch.setattr("deckg_server.city.MAX_PACK_BYTES", 1000)
    before = sorted(city.folder.iterdir()), city.pack_path.read_bytes()
    with pytest.raises(InputError, match="over the limit"):
        city.save(replace(built, pack=replace(built.pack, version=2)))
    assert before == (sorted(city.folder.iterdir()), city.pack_path.read_bytes())


def test_a_rebuild_keeps_embeddings_and_what_devices_know(town, built, city, device):
    for place in [*town.ids[:30], "p599"]:
        device.check_in(place)
    device.refine()
    before = {pick.place.id for pick in device.recommend(20, new_only=True)}
    changed = select(town, np.arange(600) < 590)
    changed = replace(changed, ids=[*changed.ids[:-1], "opened"], names=["Renamed", *changed.names[1:]])
    rebuilt = build_city("Generated Town", changed, previous=city.load(), seed=1)
    old, new = (b.pack.vectors(b.pack.catalogue.rows(town.ids[:500])) for b in (built, rebuilt))
    assert (old * new).sum(axis=1).mean() > 0.9

    city.save(rebuilt)
    device.install(city.pack_path)
    assert (device.status().pack_version, device.status().check_ins) == (2, 31)
    assert (device.place("p0").name, device.place("opened").id) == ("Renamed", "opened")
    assert len(before & {pick.place.id for pick in device.recommend(20, new_only=True)}) >= 12
