"""The process that benchmarks.footprint weighs: online, and recommending, for as long as its output is read.

It imports what an app would, and sets malloc up as `deckg run` does.
"""

import asyncio
import dataclasses
import itertools
import sys

from deckg import Device, Options, Schedule
from deckg.cli.allocator import give_back_freed_memory, share_freed_memory

# No step passes anyone by, however slowly the other members are played.
PACE = dataclasses.replace(Schedule().lan, latest=1, lease=3600, gather=3600, stragglers=3600, patience=3600)


async def main(home: str, *peers: str) -> None:
    share_freed_memory()
    intervals = {f"{name}_interval": 2 for name in ("peer", "exchange", "refine", "sync")}
    options = Options("127.0.0.1", peers=peers, schedule=Schedule(lan=PACE), **intervals)
    with Device(home) as device:
        async with device.online(options):
            for turn in itertools.count():
                last = device.recommend(10, new_only=turn % 2 == 0)[-1].place
                device.recommend(10, near=(last.lat, last.lon) if last.lat and last.lon else None)
                give_back_freed_memory()
                print(flush=True)
                await asyncio.sleep(1)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
