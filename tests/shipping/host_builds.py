"""A pytest plugin for a Python with no torch: `build_city` runs in $BUILDING_PYTHON instead.

That is how it goes in life, too: a laptop builds the pack, and the device only reads it.
"""

import os
import subprocess
import sys
import types
from dataclasses import dataclass

from deckg import wire
from deckg_server.catalogue import Places
from deckg_server.city import Build


@dataclass
class Order:
    name: str
    places: Places
    previous: Build | None


def build_on_the_host(name, places, *, previous=None):
    command = [os.environ["BUILDING_PYTHON"], __file__]
    built = subprocess.check_output(command, input=wire.encode(Order(name, places, previous)))
    return wire.decode(built, Build)


def pytest_configure():
    module = types.ModuleType("deckg_server.build")
    module.build_city = build_on_the_host
    sys.modules[module.__name__] = module


if __name__ == "__main__":
    from deckg_server.build import build_city

    order = wire.decode(sys.stdin.buffer.read(), Order)
    sys.stdout.buffer.write(wire.encode(build_city(order.name, order.places, previous=order.previous)))
