import pytest

from deckg.protocol.circle import noise
from tests.sdk.circles.rounds import Circle


@pytest.fixture
def circle(fleet, pack, monkeypatch):
    monkeypatch.setattr("deckg.privacy.ledger.TICK", 1e-9)
    monkeypatch.setattr("deckg.protocol.circle.noise", lambda places, size, *rest: noise(0, size, *rest))
    circle = Circle(fleet, pack)
    yield circle
    circle.rounds.close()
