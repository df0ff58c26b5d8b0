from contextlib import closing
from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np
import pytest

from deckg import Device, cache
from deckg.arrays import Array
from deckg.cache import kept
from deckg.home import HomeFolder
from deckg.installed import InstalledPack
from deckg.pack.format import seal
from deckg.pack.kinds import Sensitivity
from tests.operators import KEY


@dataclass
class Sample:
    name: str
    odd: Array
    empty: Array
    turned: Array


@pytest.fixture
def sample(tmp_path):
    def make():
        get.made += 1
        return Sample("é", np.arange(3, dtype=np.int8), np.zeros((0, 2)), np.arange(6.0).reshape(2, 3).T)

    def get(sources="first"):
        found = kept(get.path, sources, Sample, make)
        assert (found.name, found.odd.tolist(), found.empty.shape) == ("é", [0, 1, 2], (0, 2))
        assert found.turned.tolist() == [[0, 3], [1, 4], [2, 5]] and found.turned.flags.aligned
        return get.made

    get.made, get.path = 0, tmp_path / "sample.cache"
    return get


def test_a_value_is_made_again_only_for_other_sources_or_another_release(sample, monkeypatch):
    assert [sample(), sample(), sample("second"), sample("second")] == [1, 1, 2, 2]
    monkeypatch.setattr(cache, "_CODE", b"another release")
    assert sample("second") == 3


def test_any_damage_is_noticed_and_mended(sample):
    sample()
    whole = sample.path.read_bytes()
    flipped = [whole[:i] + bytes([whole[i] ^ 1]) + whole[i + 1 :] for i in range(0, len(whole), 7)]
    for made, damaged in enumerate([b"", whole[:-1], whole[1:], *flipped], 2):
        sample.path.unlink()
        sample.path.write_bytes(damaged)
        assert sample() == made
        assert sample.path.read_bytes() == whole


def test_the_last_of_a_disk_is_left_alone(sample, monkeypatch):
    monkeypatch.setattr("os.statvfs", lambda path: SimpleNamespace(f_bavail=1 << 20, f_frsize=1))
    assert [sample(), sample()] == [1, 2]
    assert not sample.path.exists()


def test_a_device_recommends_the_same_without_its_caches(device, tmp_path):
    device.check_in("p1")
    picks = device.recommend(new_only=True)
    files = sorted((tmp_path / "home").glob("*.cache"))
    assert [file.name for file in files] == ["crowd.cache", "pack.cache"]
    for _ in range(2):
        with Device(tmp_path / "home") as again:
            assert again.recommend(new_only=True) == picks
        for file in files:
            file.unlink()


def test_categories_are_judged_once_for_a_pack(device, pack, tmp_path, monkeypatch):
    withheld = pack.catalogue.withheld
    assert withheld.any()
    monkeypatch.setattr("deckg.pack.catalogue.verdict", lambda path: pytest.fail(f"judged {path} again"))
    with closing(HomeFolder(tmp_path / "home")) as again:
        assert (again.pack().catalogue.withheld == withheld).all()


def test_a_pack_file_cannot_state_what_a_device_works_out(pack, tmp_path):
    stated = InstalledPack.of(pack)
    harmless = np.full_like(stated.catalogue.verdicts, Sensitivity.ORDINARY)
    lying = replace(stated, catalogue=replace(stated.catalogue, verdicts=harmless))
    assert not np.array_equal(harmless, pack.catalogue.verdicts)
    with closing(HomeFolder(tmp_path / "home")) as home:
        assert np.array_equal(home.install(seal(lying, KEY)).catalogue.verdicts, pack.catalogue.verdicts)
