import subprocess
import sys
from pathlib import Path

import pytest

from harness.lan.hosts import Lan, needs_namespaces
from harness.lan.weather import weather

pytestmark = needs_namespaces


@pytest.mark.timeout(1500)  # it waits for two minutes, and far longer on a busy machine
def test_six_devices_end_with_the_same_tallies_and_the_newest_pack(city, tmp_path):
    tallies, _ = weather(city, tmp_path, devices=6, loss=10, intervals={"peer": 2, "server": 5}, seed=0)
    assert tallies == 2


def test_the_faults_are_real_and_nothing_outlives_the_lan(tmp_path):
    count = """
import socket
ear = socket.socket(type=socket.SOCK_DGRAM)
ear.bind(("", 9))
print(flush=True)
print(sum(1 for _ in iter(lambda: ear.recv(8), b"end")))
"""
    with Lan(tmp_path) as lan:
        a, b = lan.host("a"), lan.host("b")

        def arrived(*fault):
            def send(*datagrams):
                mouth = "import socket; mouth = socket.socket(type=socket.SOCK_DGRAM)"
                a.run(sys.executable, "-c", f"{mouth}\nfor d in {datagrams}: mouth.sendto(d, {b.address, 9})")

            listener = b.start(sys.executable, "-c", count, stdout=subprocess.PIPE)
            listener.stdout.readline()
            send(b"first")  # so that the address is resolved before frames get lost
            lan.disturb(*fault)
            send(*[b"x"] * 100)
            lan.disturb()
            send(b"end")
            return int(listener.communicate()[0]) - 1

        assert arrived() == 100
        assert 20 < arrived(50) < 80
        assert arrived(0, ([a], [b])) == 0
        a.set_clock(60)
        assert float(a.run(sys.executable, "-c", "import time; print(time.time())")) < 1000
        a.serve("sleep", "infinity")
    assert a.service.returncode is not None
    assert not [one for one in (lan.bridge, a, b) if Path(f"/proc/{one.pid}").exists()]
