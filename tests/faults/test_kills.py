import dataclasses
import shutil
import subprocess
import sys

import numpy as np
import pytest

from deckg import Device
from deckg.errors import StoreError
from deckg.fleet import membership
from deckg.pack.format import seal
from harness.circles import ordinary_places
from harness.folders import opened
from harness.kills import fsyncs, trials


@pytest.mark.skipif(sys.platform != "linux", reason="the kills come from a timer of Linux's")
def test_work_that_is_killed_keeps_every_promise(city, tmp_path):
    trials.run(city, tmp_path, "kill", dict.fromkeys(trials.WORK, 3) | {"Member": 1, "Collector": 1})


@pytest.mark.skipif(sys.platform != "linux", reason="the kills come from a timer of Linux's")
def test_a_round_outlives_its_server(city, tmp_path):
    landed, _ = trials.run(city, tmp_path, "kill", {"Server": 2})
    assert sum(landed.values()) >= 2


@pytest.mark.skipif(
    not shutil.which("strace") or subprocess.run([*fsyncs.STRACE, "true"], capture_output=True).returncode,
    reason="strace is missing, or may not trace here",
)
def test_every_promise_follows_its_fsyncs(city, tmp_path):
    root, trace = tmp_path / "devices", tmp_path / "trace"
    root.mkdir()
    command = [
        *fsyncs.STRACE,
        "-o",
        trace,
        sys.executable,
        "-m",
        fsyncs.__name__,
        city.folder,
        root,
    ]
    subprocess.run(command, cwd=trials.ROOT, check=True, stdout=subprocess.DEVNULL)

    promises = fsyncs.unsynced(trace.read_text(), root)
    assert {"check_in", "the call sync", "a rename", "a collector's turn at UNMASK"} <= dict(promises).keys()
    assert [promise for promise in promises if promise[1]] == []
    without_syncs = fsyncs.unsynced(trace.read_text().replace("sync(", "idle("), root)
    assert f"{root}/0/home/device.db-wal" in dict(without_syncs)["check_in"]


@pytest.mark.parametrize(("last_written", "version"), [("next.pack", 2), ("city.pack", 3)])
def test_an_upgrade_that_is_cut_short_draws_out_nothing(
    device, city, pack, monkeypatch, last_written, version
):
    place = ordinary_places(pack)[0]
    marked = np.arange(len(pack.catalogue)) == pack.catalogue.row(place)
    strict = dataclasses.replace(pack.catalogue, marked_sensitive=marked)
    opened(device).install(seal(dataclasses.replace(pack, catalogue=strict, version=2), city.key()))
    device.check_in(place)

    def cut_short(draft, path):
        draft.rename(path)
        if path.name == last_written:
            raise StoreError("cut short")

    with monkeypatch.context() as patched, pytest.raises(StoreError, match="cut short"):
        patched.setattr("pathlib.Path.replace", cut_short)
        opened(device).install(seal(dataclasses.replace(pack, version=3), city.key()))
    with Device(device.home) as revived:
        assert revived.privacy().waiting == []
        assert membership.versions(opened(revived)).pack == revived.status().pack_version == version
