from harness.lan.hosts import needs_namespaces
from harness.lan.idle import HURRIED, WINDOW, idle_device

pytestmark = needs_namespaces


def test_an_idle_device_writes_not_one_byte(city, tmp_path):
    with idle_device(city, tmp_path, peers=2, peer=1, exchange=2) as watch:
        assert watch(WINDOW, **HURRIED).written == 0
