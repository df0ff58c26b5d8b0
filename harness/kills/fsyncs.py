"""A kill leaves the kernel's cache whole, and a power cut does not. So a trace shows what was synced in time.

As a program, this does each kind of work once, and marks each promise: a call's return, or a message sent.
"""

import asyncio
import os
import re
import sys
import time
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from deckg import Device
from deckg.circles.collector import Rounds
from deckg.circles.member import CollectorLink, Participant, sign_up, take_turns
from deckg.fleet import membership
from deckg.net.dialler import Dialler
from deckg.protocol import certificates
from deckg.protocol.schedule import HOUR, Schedule
from deckg_server.service import serve
from harness.folders import opened

STRACE = ["strace", "-f", "-y", "-z", "-s", "40", "--seccomp-bpf"]
STRACE += ["-e", "trace=/^(p?write(64)?|f(data)?sync|open(at)?|rename.*|unlink(at)?|mkdir(at)?)$"]


def unsynced(trace, root):
    """For each promise, the files and names under `root` that a power cut could still have taken back."""
    contents, names, known, promises = set(), set(), set(), []
    for call, arguments in re.findall(r"^\d+ +(\w+)\((.*)$", trace, re.MULTILINE):
        paths = re.findall(rf'[<"]({re.escape(str(root))}[^">]*)[>"]', arguments)
        if promise := re.search(r'"promise: ([^"]*)', arguments):
            promises.append((promise[1], contents | {name for name in names if _matters(name, known)}))
        elif not paths or paths[0].endswith("-shm") or "deleted)" in arguments:  # an index, or a spool
            continue
        elif "write" in call:
            contents.add(paths[0])
            known.add(paths[0])
        elif "sync" in call:
            contents.discard(paths[0])
            names = {name for name in names if os.path.dirname(name) != paths[0]}  # noqa: PTH120
        elif call.startswith("rename"):
            promises.append(("a rename", contents & {paths[0]}))
            names.add(paths[1])
        elif call.startswith("unlink"):
            contents.discard(paths[0])
            known.discard(paths[0])
            (names.add if "/witness/" in paths[0] else names.discard)(paths[0])
        elif call.startswith("mkdir") or ("O_CREAT" in arguments and paths[0] not in known):
            names.add(paths[0])
    return promises


def _matters(name, written):
    return name in written or not name.endswith("-wal")


def _promise(what):
    os.write(1, f"promise: {what}".encode())


def _work(city, root):
    call = Dialler.call

    def announced(dialler, address, context, name, what, request):
        _promise(f"the call {what.name}")
        return call(dialler, address, context, name, what, request)

    Dialler.call = announced
    (visits := root.with_name("visits.csv")).write_text("place_id,time\np2,2024-01-01T10:00Z\n")
    with serve(city, port=0, mdns=False) as server:
        devices = [Device(root / f"{number}/home") for number in range(3)]
        for device in devices:
            device.join(server.invite())
            device.set_minimum_circle(3)
        for method, *arguments in (
            ("check_in", "p1"),
            ("import_history", visits),
            ("sync",),
            ("refine",),
            ("install", city / "city.pack"),
            ("forget", "p2"),
            ("export", root / "exported.json"),
        ):
            getattr(devices[0], method)(*arguments)
            _promise(method)
    asyncio.run(_sum(devices))


async def _sum(devices):
    results, home = [], opened(devices[0])
    host = SimpleNamespace(pack=home.pack, revoked=set, devices=lambda: 3, publish=results.append)
    host.welcomes, host.group = lambda device: True, lambda devices, smallest: [devices]
    rounds = Rounds(home.folder, bytes(32), Schedule().server, host)

    async def ask(member, request):
        _promise("a member's request")
        turn = rounds.answer(certificates.identify(member.certificate, member.city_key), request, time.time())
        _promise(f"a collector's turn at {turn.step.name}")
        return turn

    parts = [
        (
            Participant(opened(d), "lan"),
            CollectorLink("", bytes(32), partial(ask, membership.joined(opened(d)))),
        )
        for d in devices
    ]
    for participant, line in parts:
        await sign_up(participant, line)
    rounds.tick(time.time() + HOUR)
    while not results:
        for participant, line in parts:
            if part := participant.current():
                await take_turns(participant, part, line, willing=True)


if __name__ == "__main__":
    _work(*map(Path, sys.argv[1:]))
