"""The process that benchmarks.footprint weighs: a device that is online and serves the app.

It starts as `deckg serve` does, with the same code, but with a schedule for which that command has no flag.
With --embedded, it is an app that calls the library and leaves its process as it is.
"""

import asyncio
import dataclasses
import sys

import deckg
from deckg import process


def main() -> None:
    from deckg.cli.network import stay_online

    with deckg.Device(sys.argv[1]) as device:
        stay_online(device, None, _options(), _served(device))


async def embed() -> None:
    with deckg.Device(sys.argv[1]) as device:
        async with device.online(_options()), _served(device):
            await asyncio.Event().wait()


def _options() -> "deckg.Options":
    """No step passes anyone by, however slowly the other members are played."""
    waits = dict.fromkeys(("lease", "gather", "stragglers", "patience"), 3600)
    schedule = deckg.Schedule(lan=dataclasses.replace(deckg.Schedule().lan, latest=1, **waits))
    intervals = {f"{name}_interval": 2 for name in ("peer", "exchange", "refine", "sync")}
    return deckg.Options("127.0.0.1", peers=tuple(sys.argv[2].split()), schedule=schedule, **intervals)


def _served(device: "deckg.Device"):
    from deckg.api import Site, serve

    return serve(device, Site(port=0, names=("127.0.0.1",)))


if __name__ == "__main__":
    if "--embedded" in sys.argv:
        asyncio.run(embed())
    else:
        process.run(__spec__.name)
