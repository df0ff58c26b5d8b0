"""The fleet that a method calls for."""

from collections.abc import Mapping

from deckg.ranking.visits import Visits
from deckg_server.city import Build
from deckg_server.simulation.fleet import Fleet
from deckg_server.simulation.methods import Method
from deckg_server.simulation.replay import Replay


def start_fleet(build: Build, people: Mapping[str, Visits], method: Method, seed: int = 0) -> Fleet:
    return (Replay if method.replayed else Fleet)(build, people, method, seed)
