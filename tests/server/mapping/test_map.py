import dataclasses
import math

import msgspec
import numpy as np
import pytest
import shapely
from click.testing import CliRunner

from deckg import Device
from deckg.errors import PackError
from deckg.pack.street_map import EXTENT, MAX_TILE_BYTES, StreetMap
from deckg_server.catalogue import read_places
from deckg_server.cli import main
from deckg_server.mapping.generated import generate_map
from deckg_server.mapping.osm import read_map
from deckg_server.mapping.sea import find_sea
from deckg_server.mapping.tiles import Feature, cut_map

# A shore with the sea to its south. Node 99 is outside the extract.
NODES = {
    1: (60.1600, 24.930), 2: (60.1600, 24.960), 3: (60.1650, 24.930), 4: (60.1650, 24.960),
    5: (60.1660, 24.940), 6: (60.1660, 24.944), 7: (60.1680, 24.944), 8: (60.1680, 24.940),
    9: (60.1550, 24.950), 10: (60.1700, 24.950), 11: (60.1690, 24.960), 12: (60.1690, 24.954),
}  # fmt: skip
WAYS = [
    ((99, 1, 2), {"natural": "coastline"}),
    ((3, 4, 99), {"highway": "residential", "name": "Shore Street"}),
    ((5, 6, 7, 8, 5), {"leisure": "park", "name": "Long Park"}),
    ((4, 11, 12, 4), {"highway": "pedestrian", "area": "yes", "name": "Fish Market"}),
    ((9, 10), {"highway": "footway"}),
    ((3, 10), {"highway": "primary", "tunnel": "yes"}),
]


@pytest.fixture
def extract(tmp_path):
    return write_extract(tmp_path / "shore.osm", WAYS)


def write_extract(path, ways):
    def tagged(tags):
        return "".join(f'<tag k="{key}" v="{value}"/>' for key, value in tags.items())

    parts = [f'<node id="{n}" lat="{lat}" lon="{lon}"/>' for n, (lat, lon) in NODES.items()]
    for n in range(20, 32):
        cafe = tagged({"amenity": "cafe", "name": f"Café {n}"})
        parts.append(f'<node id="{n}" lat="60.16{n}" lon="24.94{n}">{cafe}</node>')
    for n, (nodes, tags) in enumerate(ways, 1):
        parts.append(f'<way id="{n}">' + "".join(f'<nd ref="{r}"/>' for r in nodes) + f"{tagged(tags)}</way>")
    path.write_text(f'<osm version="0.6">{"".join(parts)}</osm>')
    return path


def drawn_at(tile, lat, lon):
    """The layer and name of each shape that covers a position, or passes within a few metres of it."""
    x = (lon / 360 + 0.5) * 2**14
    y = (0.5 - math.asinh(math.tan(math.radians(lat))) / math.tau) * 2**14
    point, found = shapely.Point(x % 1 * EXTENT, y % 1 * EXTENT), set()
    for shape in tile(14, int(x), int(y)):
        make = shapely.Polygon if shape.layer in ("park", "water", "square") else shapely.LineString
        if any(make(np.reshape(line, (-1, 2)).cumsum(axis=0)).distance(point) < 8 for line in shape.lines):
            found.add((shape.layer, shape.name))
    return found


def test_a_build_gives_devices_the_streets_parks_and_sea_of_its_extract(extract, tmp_path):
    result = CliRunner().invoke(main, ["build", str(tmp_path / "city"), "--places", str(extract)])
    assert result.exit_code == 0, result.output
    with Device(tmp_path / "home") as device:
        device.install(tmp_path / "city/city.pack")
        assert device.map().credit == "© OpenStreetMap contributors"
        assert drawn_at(device.map_tile, 60.165, 24.935) == {("street", "Shore Street")}
        assert drawn_at(device.map_tile, 60.167, 24.942) == {("park", "Long Park")}
        assert drawn_at(device.map_tile, 60.168, 24.958) == {("square", "Fish Market")}
        assert drawn_at(device.map_tile, 60.158, 24.94) == {("water", "")}
        assert drawn_at(device.map_tile, 60.162, 24.94) == set()
        assert drawn_at(device.map_tile, 60.1675, 24.9400001) == {("park", "Long Park")}  # over the tunnel
        assert device.map_tile(14, -1, 10**30) == device.map_tile(3, 0, 0) == []


def test_a_catalogue_with_no_extract_has_a_plain_map(device, town, tmp_path):
    assert read_map([tmp_path / "places.csv"], town) is None
    assert device.map().credit is None
    assert device.map().middle == pytest.approx((59, 20), abs=0.05)
    assert device.map_tile(14, 9102, 4847) == []


def test_an_extract_of_places_alone_has_no_map(extract):
    extract.write_text(extract.read_text().partition("<way")[0] + "</osm>")
    assert read_map([extract], read_places(extract)) is None


@pytest.mark.parametrize("seed", range(4))
def test_tangled_and_cut_ways_still_give_a_map_that_a_device_reads(extract, seed):
    rng, places = np.random.default_rng(seed), read_places(extract)
    for _ in range(10):
        rings = [rng.choice([*NODES, 99], rng.integers(1, 7)).tolist() for _ in range(8)]
        ways = [(ring + ring[: rng.integers(2)], WAYS[rng.integers(4)][1]) for ring in rings]
        streets = read_map([write_extract(extract, [*ways, WAYS[2]])], places)
        assert ("park", "Long Park") in {(shape.layer, shape.name) for shape in streets.tile(14, 9327, 4742)}


def test_an_island_is_dry_and_a_coast_that_stops_short_still_holds_the_sea():
    shore, island = shapely.LineString([(0.1, 5), (9.8, 5)]), shapely.box(2, 1, 3, 2, ccw=True).exterior
    [sea] = find_sea([shore, shapely.LineString(island)], shapely.box(0, 0, 10, 10))
    assert sea.bounds == (0, 0, 10, 5)
    assert sea.area == pytest.approx(49)


def test_a_map_over_its_limit_loses_its_least_layers_and_says_so():
    zigzag = shapely.LineString([(24.94 + n / 1e5, 60.165 + n % 2 / 1e3) for n in range(500)])
    road = shapely.LineString([(24.94, 60.164), (24.945, 60.164)])
    features, lines = [Feature("path", "", zigzag), Feature("road", "High Road", road)], []
    small = cut_map(features, np.array([60.165]), np.array([24.94]), "", lines.append, limit=500)
    assert len(small.data) <= 500
    assert drawn_at(small.tile, 60.164, 24.942) == {("road", "High Road")}
    assert lines[0].endswith(": path.")


def test_every_place_of_the_generated_town_is_on_dry_land(town):
    streets = generate_map(town)
    drawn = [
        drawn_at(streets.tile, *position) for position in zip(town.lat[::10], town.lon[::10], strict=True)
    ]
    layers = {layer for shapes in drawn for layer, _ in shapes}
    assert "park" in layers
    assert "water" not in layers


@pytest.mark.parametrize(
    "tile",
    [
        b"\xc1",
        [["script", "", []]],
        [["road", "x" * 101, []]],
        [["road", "", [[0, 2**40]]]],
        [["road", "", [[0.5]]]],
    ],
)
def test_an_operator_can_put_nothing_but_shapes_in_a_tile(tile):
    data = np.frombuffer(tile if isinstance(tile, bytes) else msgspec.msgpack.encode(tile), np.uint8)
    hostile = dataclasses.replace(
        StreetMap.of("", {(14, 1, 1): []}), data=data, offsets=np.array([0, len(data)], np.int32)
    )
    with pytest.raises(PackError, match="map is damaged"):
        hostile.tile(14, 1, 1)


@pytest.mark.parametrize("offsets", [(-1, 9), (0, 8), (9, 0), (0, MAX_TILE_BYTES + 1)])
def test_offsets_must_fit_the_data_and_the_limit(offsets):
    data = np.zeros(max(9, offsets[1]), np.uint8)
    with pytest.raises(ValueError, match="map"):
        StreetMap("", np.ones(1, np.uint64), np.array(offsets, np.int32), data)
