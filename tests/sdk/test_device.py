import resource
import shutil
import signal
import subprocess
import sys
import typing
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import numpy as np
import pytest
from click.testing import CliRunner

from deckg import Device, Options
from deckg.cli import main
from deckg.errors import InputError, NotReadyError, StoreError
from harness.folders import opened
from harness.networking import rebuild


def test_a_device_without_a_pack_says_what_to_do(tmp_path):
    with Device(tmp_path) as device:
        assert device.status().city is None
        with pytest.raises(NotReadyError, match="deckg join"):
            device.recommend()


def test_threads_share_a_device(device):
    def live(i):
        device.check_in(f"p{i}")
        if i % 10 == 0:
            device.refine()
        return f"p{i}" not in {pick.place.id for pick in device.recommend(50, new_only=True)}

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(live, range(60)))
    assert device.status().check_ins == 60


def test_a_second_opener_sees_changes_at_once(device, tmp_path):
    first = device.recommend(1, new_only=True)[0].place.id
    with Device(tmp_path / "home") as other:
        other.check_in(first)
        assert first != device.recommend(1, new_only=True)[0].place.id
        assert not device.status().refined
        other.refine()
        assert device.status().refined
        assert other.recommend(new_only=True) == device.recommend(new_only=True)


def test_acknowledged_check_ins_survive_a_kill(device, tmp_path):
    program = """
import sys
from deckg import Device
device = Device(sys.argv[1])
while True:
    print(device.check_in("p1").id, flush=True)
"""
    with subprocess.Popen(
        [sys.executable, "-c", program, tmp_path / "home"], stdout=subprocess.PIPE
    ) as child:
        acknowledged = [child.stdout.readline() for _ in range(20)]
        child.send_signal(signal.SIGKILL)
        acknowledged += child.stdout.readlines()
    assert {int(line) for line in acknowledged} <= {check_in.id for check_in in device.history(10**6)}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["check-in", "no-such-place"], "no-such-place"),
        (["install", __file__], "not a DecKG pack"),
        (["install", "missing.pack"], "No such file"),
        (["join", "https://example.invalid/"], "link"),
        (["recommend", "--category", "Spaceport"], "Spaceport"),
        (["recommend", "--near", "120,20"], "latitude"),
        (["recommend", "-n", "0"], "from 1 to"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(device, tmp_path, arguments, cause):
    before = device.status()
    result = CliRunner().invoke(main, ["--home", str(tmp_path / "home"), *arguments])
    assert (result.exit_code, result.output.count("\n")) == (1, 1)
    assert cause in result.output
    assert device.status() == before


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda device: Device(None), "home must be a path"),
        (lambda device: device.install(b"DecKG"), "pack must be a path"),
        (lambda device: device.join(None), "link must be text"),
        (lambda device: device.search(3), "text must be text"),
        (lambda device: device.recommend(2.5), "n must be a whole number"),
        (lambda device: device.recommend(near="12"), "near must be a"),
        (lambda device: device.recommend(near=(60.1, 24.9, 5)), "near must be a"),
        (lambda device: device.recommend(category=["Café"]), "category must be text"),
        (lambda device: device.check_in(7), "place_id must be text"),
        (lambda device: device.check_in("caf\udce9?!"), "no place|several places"),
        (lambda device: device.check_in("p1", at=datetime.min.replace(tzinfo=UTC)), "between the years"),
        (lambda device: device.history("3"), "n must be a whole number"),
        (lambda device: device.import_history(["a.csv"]), "must be a path"),
        (lambda device: device.import_history("a.csv", columns=["time"]), "columns must be a mapping"),
        (lambda device: device.limit_epsilon("2"), "epsilon must be a number"),
        (lambda device: device.pair("lusab-tirog", 417902), "code must be text"),
        (lambda device: Options(peers="127.0.0.1:5"), "list of addresses"),
        (lambda device: Options(port="5"), "port must be a number"),
    ],
)
def test_a_wrong_argument_is_named_and_changes_nothing(device, call, cause):
    with pytest.raises(InputError, match=cause):
        call(device)
    assert device.history() == []


def test_numpy_values_serve_as_arguments(device):
    place = device.place("p1")
    here = np.array([place.lat, place.lon])
    assert device.recommend(np.int64(3), near=here)[0].place == device.recommend(3, near=tuple(here))[0].place
    assert device.search("p1", near=here) == [place]


def test_a_closed_device_imports_nothing(device, tmp_path):
    (file := tmp_path / "visits.csv").write_text("place_id\np1\n")
    device.close()
    with pytest.raises(StoreError, match="has been closed"):
        device.import_history(file)


def test_a_closed_device_says_so(device):
    device.close()
    with pytest.raises(StoreError, match="has been closed"):
        device.check_in("p1")


def test_recommending_starts_without_what_only_other_commands_need(device, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "deckg", "--home", tmp_path / "home", "recommend"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert len(done.stdout.splitlines()) == 10 and "onnxruntime" in imported
    assert not imported & {"aiohttp", "asyncio", "cryptography.x509", "deckg.peers", "rapidfuzz", "tzfpy"}


def test_every_methods_annotations_can_be_read():
    methods = [getattr(Device, name) for name in dir(Device) if not name.startswith("_")]
    assert all("return" in typing.get_type_hints(method) for method in methods)


def test_an_install_that_cannot_be_written_changes_nothing(city, built, device, tmp_path):
    first = shutil.copy(city.pack_path, tmp_path / "first.pack")
    rebuild(city, built, 2)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    opened(device).store.empty_log()
    resource.setrlimit(resource.RLIMIT_FSIZE, (city.pack_path.stat().st_size - 1, limits[1]))
    try:
        with pytest.raises(StoreError, match=r"next\.pack"):
            device.install(city.pack_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    device.install(first)
    assert device.status().pack_version == 1
