import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from deckg.geography import metres_from
from deckg.pack.catalogue import Edge
from deckg.ranking.indexed_pack import Layout
from deckg.ranking.tiles import Tiles


@given(st.integers(1, 3000), st.sampled_from([0, 0.3, 1]), st.sampled_from([25, 179.99]))
def test_each_place_is_in_one_tile_and_no_nearer_than_it(places, unplaced, east):
    rng = np.random.default_rng(places)
    lat, lon = rng.normal([60, east], 0.05, (places, 2)).astype(np.float32).T
    lon = (lon + 180) % 360 - 180
    lat[missing := rng.random(places) < unplaced] = lon[missing] = np.nan
    tiles, here = Tiles.around(lat, lon), (60.01, east)
    assert sorted(tiles.rows[tiles.rows < places]) == list(range(places))
    assert (tiles.rows[tiles.of] == np.arange(places)[:, None]).any(axis=1).all()
    slack = (metres_from(*here, lat, lon) - tiles.metres_from(*here)[tiles.of])[~missing]
    assert (slack > -3).all()
    if places > 2000 and east == 25 and not unplaced:
        assert np.median(slack) < 2000  # the city is 20 km long


def test_groups_give_each_place_the_sum_over_its_own_attributes(pack):
    catalogue, layout = pack.catalogue, Layout.of(pack.catalogue, None)
    tables = np.random.default_rng(0).normal(size=(len(Edge), len(catalogue.attributes)))
    grouped = sum(groups.total(tables)[groups.of] for groups in (layout.kinds, layout.sites))
    assert np.allclose(grouped, sum(tables[edge, catalogue.edges[edge]] for edge in Edge))
    assert (catalogue.prominence[layout.kinds.examples][layout.kinds.of] == catalogue.prominence).all()
