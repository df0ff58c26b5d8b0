from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from deckg_server.catalogue.changes import Changes
from deckg_server.cli import main
from deckg_server.evaluation.splits import select
from tests.networking import Fleet


@pytest.fixture
def build(city, tmp_path):
    (tmp_path / "places.csv").write_text("place_id\nelsewhere\n")

    def build(*options):
        command = ["build", str(city.folder), "--places", str(tmp_path / "places.csv"), *options]
        return CliRunner().invoke(main, command, catch_exceptions=False).output

    return build


def test_new_closed_and_renamed_places_are_counted(town, pack):
    fewer = select(town, np.arange(600) < 20)
    fewer = replace(fewer, ids=[*fewer.ids[:-1], "opened"], names=["Renamed", *fewer.names[1:]])
    changes = Changes.between(pack.catalogue, fewer)
    assert (changes, changes.has_other_ids) == (Changes(kept=19, new=1, closed=581, renamed=1), False)


def test_other_ids_do_not_reach_devices_by_accident(city, build, tmp_path):
    with Fleet(city, tmp_path) as fleet:
        fleet.device()
    assert "has 0 of the 600 place ids" in build()
    assert city.load().pack.version == 1
    assert "Since version 1: 1 new, 600 closed and 0 renamed" in build("--new-ids")
    assert city.load().pack.version > 1


def test_a_damaged_build_is_replaced_by_a_later_version(city, build):
    city.graph_path(1).write_bytes(b"damaged")
    assert "restore a backup, or delete" in build()
    city.pack_path.unlink()
    build()
    assert city.load().pack.version > 1


def test_a_lost_key_is_noticed_before_training(city, build):
    city.key_path.unlink()
    output = build()
    assert "devices trust no other key" in output
    assert "Graph" not in output
