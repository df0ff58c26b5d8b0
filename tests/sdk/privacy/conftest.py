import pytest

from deckg import Device
from harness.folders import opened


@pytest.fixture(autouse=True)
def _no_padding(monkeypatch):
    monkeypatch.setattr("deckg.privacy.ledger.TICK", 1e-9)


@pytest.fixture
def ledger(device):
    return opened(device).ledger


@pytest.fixture
def twin(city, tmp_path):
    """A second empty device."""
    with Device(tmp_path / "twin") as device:
        device.install(city.pack_path)
        yield device
