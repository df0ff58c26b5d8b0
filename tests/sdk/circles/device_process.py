"""An online device whose noise comes from a known key. Arguments: HOME NUMBER ROLE [PEER...]

A "doomed" one stops just before its masked input and says so, for the test to kill it there.
A "late" one collects by a clock that is past the deadline for stragglers.
"""

import asyncio
import sys
import threading
import time
from functools import partial
from types import SimpleNamespace

import deckg.home
from deckg import Device
from deckg.circles import collecting
from deckg.circles.member import Participant
from deckg.fleet.options import Options
from deckg.privacy.ledger import Ledger
from deckg.protocol.noise import keyed_generator
from deckg.protocol.private_sum import Step
from harness.circles import schedule

SCHEDULE = schedule(soonest=0.3, latest=1.5, quiet=1, stragglers=600, linger=600)


def generator(number):
    return keyed_generator(bytes([number]) * 32)


def freeze_before_masking():
    answer = Participant.answer

    def answer_or_freeze(self, turn, now):
        if turn.step is Step.MASK:
            print("frozen", flush=True)
            threading.Event().wait()
        return answer(self, turn, now)

    Participant.answer = answer_or_freeze


async def main(home, number, role, *peers):
    if role == "doomed":
        freeze_before_masking()
    if role == "late":
        late = time.time() + SCHEDULE.lan.stragglers
        collecting.time = SimpleNamespace(time=lambda: late, monotonic=time.monotonic)
    deckg.home.Ledger = partial(Ledger, generator=lambda: generator(int(number)))
    with Device(home) as device:
        options = Options(
            "127.0.0.1", peers=peers, mdns=False, peer_interval=3, refine_interval=600, schedule=SCHEDULE
        )
        async with device.online(options) as address:
            print(address, flush=True)
            await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
