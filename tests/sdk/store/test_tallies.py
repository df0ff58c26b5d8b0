import pytest

from deckg.protocol.tally import Tally
from deckg.store.tallies import TallyStore
from harness.circles import LanRound, held, public
from harness.folders import opened


@pytest.fixture
def tallies(city, pack):
    """Five, from the least signal to the most."""
    return [LanRound(city.key(), pack, rows=range(places)).tally for places in range(1, 6)]


def store_with(device, city, tallies, capacity, own=()):
    store = TallyStore(opened(device).store, public(city.key()), capacity, lambda: set(own))
    for tally in tallies:
        store.add(tally, tally.verify(public(city.key()), ()))
    return store


def test_a_tally_counts_once_and_comes_back_whole(device, city, tallies):
    store = store_with(device, city, tallies[:1] * 3, 9)
    assert list(held(device)) == [tallies[0].id]
    assert store.get(tallies[0].id) == tallies[0]
    assert not store.wanted(store.listings())


@pytest.mark.parametrize("order", [(0, 1, 2, 3, 4), (4, 3, 2, 1, 0), (2, 0, 4, 1, 3, 1, 2)])
def test_own_circles_and_the_strongest_stay_in_any_order_of_arrival(device, city, tallies, order):
    store = store_with(device, city, [tallies[i] for i in order], 3, own=[tallies[0].id])
    assert held(device).keys() == {tallies[i].id for i in (0, 3, 4)}
    assert not store.wanted([tallies[2].verify(public(city.key()), ())])


def test_an_endorsed_copy_is_the_same_tally(device, city, pack):
    lan = LanRound(city.key(), pack)
    store_with(device, city, [lan.endorsed, lan.tally, lan.endorsed], 9)
    assert list(held(device)) == [lan.tally.id]


def test_small_lan_circles_cannot_crowd_out_the_servers(device, city, pack, tallies):
    weak = LanRound(city.key(), pack)
    official = Tally.signed(city.key(), weak.proof, weak.counts, None)
    store_with(device, city, [official, *tallies], 1)
    assert list(held(device)) == [official.id]
