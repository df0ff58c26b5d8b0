import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from deckg import Device
from deckg.cli import main
from deckg.errors import NotReadyError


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
