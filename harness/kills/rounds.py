"""A LAN circle of three online processes. A trial lasts one round, in which faults strike one of them."""

import asyncio
import sys
from contextlib import ExitStack, closing

from deckg import wire
from deckg.circles import lan
from deckg.circles.collector import Rounds
from deckg.circles.lan import by_precedence
from deckg.circles.member import Participant
from deckg.protocol.private_sum import Answer, Step
from deckg.protocol.schedule import HOUR, Pace, Schedule
from deckg.store import messages
from harness.circles import held
from harness.folders import opened
from harness.kills.processes import Child, heard, taken, tell, until
from harness.networking import quick


class _Pace(Pace):
    """Only the share step has a deadline, as a sign-up can be lost. What is paid for must reach a tally."""

    def verdict(self, step, size, answered, missing, waited, silent):
        return super().verdict(step, size, answered, missing, waited if step is Step.SHARE else 0, silent)

    def is_overdue(self, answered, waited):
        return False


_PACE = _Pace(0.03, 0.2, lease=1, gather=0.1, quiet=0.1, stragglers=1, patience=1, last_hope=HOUR)


class Round:
    rank: int  # the victim's, in the order in which devices are asked to collect
    pieces: int  # of its work, among which a fault is aimed

    def __init__(self, scene):
        self.rng, owners = scene.rng, [scene.newcomer(scene.folder).join() for _ in range(3)]
        order = by_precedence([owner.name for owner in owners], scene.pack.version)
        self._others = sorted(owners, key=lambda owner: order.index(owner.name))
        self.owner = self._others.pop(self.rank)
        self.owner.move(scene.disk)
        for owner in owners:
            with owner.device() as device:
                device.set_minimum_circle(3)
                device.approve_network("127.0.0.1")

    def trial(self, fault):
        owner = self.owner
        for other in self._others:
            with other.device() as device:
                other.visit(device, other.new_places(2))
        with owner.device() as device:
            places, rounds = (
                owner.visit(device, owner.new_places(2)),
                len(messages.rounds(opened(device).store)),
            )
        with ExitStack() as stack:
            peers = []
            for other in self._others:
                stack.enter_context(closing(Child(self._stay_online, other, peers)))
                peers = [*peers, until(lambda: taken("online"), "a peer to start")[0][0]]
            while not self._has_tally(rounds):
                self._one_life(fault, peers, rounds)
        assert owner.sent_places("tally").keys() >= set(places), "a place has not reached the collector"
        for one in (*self._others, owner):  # with room again, which also rewrites a stale cache
            with one.device() as device:
                one.check(device)
        owner.check_for_litter()

    def _one_life(self, fault, peers, rounds):
        """Until the victim is killed or has its tally. It must get over a full disk without a restart."""
        fault.aim(spare=int(self.rng.integers(self.pieces)))
        with closing(Child(self._be_victim, fault, peers, rounds)) as victim:

            def is_over():
                return victim.has_ended() or heard("tally")

            until(lambda: is_over() or heard("complaint"), "a fault or the tally")
            if not is_over():
                self._check(fault)
                until(is_over, "the round to go on")
        fault.settle()
        for subject in ("online", "tally"):
            taken(subject)
        self._check(fault)

    def _check(self, fault):
        with fault.lasting(), self.owner.device() as device:
            self.owner.check(device)

    def _has_tally(self, rounds):
        with self.owner.device() as device:
            return has_tally(device, rounds)

    def _be_victim(self, fault, peers, rounds):
        self.expose(fault)
        self._stay_online(self.owner, peers, rounds)

    def _stay_online(self, owner, peers, rounds=sys.maxsize):
        """The victim rests after one more round, and the other two are too few without it."""
        schedule = Schedule(lan=_PACE)
        lan.rest_left = lambda store, *_: HOUR * (len(messages.rounds(store)) > rounds)  # in a child process
        options = quick(*peers, schedule=schedule, refine_interval=HOUR, peer_interval=0.3)

        async def stay(device):
            async with device.online(options) as address:
                tell("online", str(address))
                while not has_tally(device, rounds):  # noqa: ASYNC110
                    await asyncio.sleep(0.05)
                tell("tally")
                await asyncio.Event().wait()

        asyncio.run(stay(owner.device()))


def has_tally(device, rounds):
    return any(tag in held(device) for tag in list(messages.rounds(opened(device).store))[rounds:])


class Member(Round):
    rank, pieces = 1, 2

    def expose(self, fault):
        _wrap(Participant, "answer", fault, lambda turn, now: f"Member at {turn.step.name.lower()}")


class Collector(Round):
    rank, pieces = 0, 5

    def expose(self, fault):
        expose_collector(fault, "Collector")


def expose_collector(fault, who):
    def piece(device, request, now):
        return request.answer and f"{who} at {wire.decode(request.answer, Answer).step.name.lower()}"

    _wrap(Rounds, "answer", fault, piece)
    _wrap(Rounds, "_form", fault, lambda *_: f"{who} at forming")


def _wrap(holder, name, fault, piece_of):
    method = getattr(holder, name)

    def exposed(self, *arguments):
        with ExitStack() as stack:
            if piece := piece_of(*arguments):
                stack.enter_context(fault.during(piece))
            return method(self, *arguments)

    setattr(holder, name, exposed)
