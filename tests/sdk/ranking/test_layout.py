import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from deckg.geography import metres_from
from deckg.pack.catalogue import Edge
from deckg.ranking.indexed_pack import Layout, Tiles


@given(st.integers(1, 3000), st.integers(1, 100), st.sampled_from([0, 0.3, 1]), st.sampled_from([25, 179.99]))
def test_tiles_find_what_a_look_at_every_place_finds(places, count, unplaced, east):
    rng = np.random.default_rng(places)
    lat, lon = rng.normal([60, east], 0.05, (places, 2)).astype(np.float32).T
    lon = (lon + 180) % 360 - 180
    lat[missing := rng.random(places) < unplaced] = lon[missing] = np.nan
    merit = np.where(rng.random(places) < 0.2, -np.inf, rng.normal(size=places))
    tiles, here = Tiles.of(lat, lon), (60.01, east)
    scores = merit - np.nan_to_num(metres_from(*here, lat, lon), nan=1e6) / 1000
    ceilings = merit[tiles.rows].max(axis=1) - np.nan_to_num(tiles.metres_from(*here), nan=1e6) / 1000
    expected = np.argsort(-scores)[: min(count, np.isfinite(scores).sum())]
    assert tiles.best(ceilings, scores.take, count).tolist() == expected.tolist()


def test_groups_give_each_place_the_sum_over_its_own_attributes(pack):
    catalogue, layout = pack.catalogue, Layout.of(pack.catalogue)
    tables = np.random.default_rng(0).normal(size=(len(Edge), len(catalogue.attributes)))
    grouped = sum(groups.total(tables)[groups.of] for groups in (layout.kinds, layout.sites))
    assert np.allclose(grouped, sum(tables[edge, catalogue.edges[edge]] for edge in Edge))
    assert (catalogue.prominence[layout.kinds.examples][layout.kinds.of] == catalogue.prominence).all()
