"""A fleet as it is in life: devices start empty, and each is online for an hour now and then.

Syncs, circles and deadlines follow the deployed schedules, so places trickle out over several noisy
rounds, members drop out, and the latest visits reach no tally.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from deckg.arrays import Ints
from deckg.errors import InputError
from deckg.fleet.options import Options
from deckg.privacy import mechanisms
from deckg.protocol.disclosures import MIN_CIRCLE, Counts, SyncRequest
from deckg.protocol.private_sum import Step
from deckg.protocol.schedule import DAY, HOUR, Decision, Schedule, SignUp, sync_wait
from deckg.ranking.crowd import Crowd
from deckg.ranking.refinement import Inputs
from deckg.ranking.visits import Visits
from deckg_server.city import Build
from deckg_server.graph.neighbours import Evidence, Neighbourhood, district_count
from deckg_server.simulation.fleet import Fleet, generator
from deckg_server.simulation.methods import Method
from deckg_server.simulation.tallies import unmasked_tally

ONLINE_DAYS = 0.3
MAX_DAYS = 20 * 365


@dataclass
class _ReplayedRound:
    tag: bytes
    size: int
    asked: set[int]
    opened: float
    step: Step = Step.SHARE
    answered: set[int] = field(default_factory=set)
    inputs: dict[int, Ints] = field(default_factory=dict)


@dataclass
class _Life:
    """What one device has done so far."""

    synced: float
    syncs: list[SyncRequest] = field(default_factory=list)
    spent: dict[str, set[int]] = field(default_factory=lambda: {"sync": set(), "tally": set()})
    contributed: dict[bytes, Ints] = field(default_factory=dict)
    last_input: float = 0
    round: _ReplayedRound | None = None
    tallies: int = 0  # how many had been published when it was last online


class Replay(Fleet):
    def __init__(self, build: Build, people: Mapping[str, Visits], method: Method, seed: int = 0) -> None:
        super().__init__(build, people, method, seed)
        times = np.concatenate([visits.times for visits in self.visits])
        if np.isnan(times).any() or np.ptp(times) > MAX_DAYS * DAY:
            raise InputError("a replay needs a time for every check-in, all within twenty years")
        self._rng = generator(seed, "replay")
        self._schedule = Schedule()
        self.lives = [_Life(times.min()) for _ in self.names]
        self._sign_ups: dict[int, SignUp] = {}
        self._rounds: list[_ReplayedRound] = []
        self._crowds: dict[int, Crowd] = {}
        self.neighbourhood = Neighbourhood(self.pack)
        self.tallies: dict[bytes, Counts] = {}
        for day in np.arange(times.min(), times.max() - DAY, DAY):
            online = np.flatnonzero(self._rng.random(len(self.names)) < ONLINE_DAYS)
            hours = self._rng.integers(24, size=len(online))
            for hour in range(24):
                for device in online[hours == hour].tolist():
                    self._call(device, day + hour * HOUR)
                self._collect(day + (hour + 1) * HOUR)
        self.evidence = [Evidence.of(self.pack, life.syncs) for life in self.lives]

    def inputs(self, device: int) -> Inputs:
        life = self.lives[device]
        if life.tallies not in self._crowds:
            self._crowds[life.tallies] = Crowd.of(self.pack, list(self.tallies.items())[: life.tallies])
        return Inputs(self.indexed, self.visits[device], self._crowds[life.tallies], life.contributed)

    def _spend(self, device: int, kind: str, now: float) -> Ints:
        visits, spent = self.visits[device], self.lives[device].spent[kind]
        fresh = (
            set(np.intersect1d(visits.places[visits.times <= now], self.eligible[device]).tolist()) - spent
        )
        spent |= fresh
        return np.array(sorted(fresh), np.int64)

    def _call(self, device: int, now: float) -> None:
        """An hour online, in which a device takes at most one step of a round."""
        life, budget = self.lives[device], self.method.budget
        life.tallies = len(self.tallies)
        if now - life.synced >= sync_wait(Options().sync_interval, len(life.syncs)):
            places, districts = self._spend(device, "sync", now), district_count(self.pack, len(self.names))
            life.syncs.append(mechanisms.sync_request(self.pack, places, districts, budget, self._rng))
            life.synced = now
            self.neighbourhood.observe(device, Evidence.of(self.pack, life.syncs))
        if (round_ := life.round) and round_.step is not Step.DONE and device in round_.asked:
            if round_.step is Step.MASK and device not in round_.answered:
                included = mechanisms.contribution(self._spend(device, "tally", now), budget, self._rng)
                round_.inputs[device] = life.contributed[round_.tag] = included
                life.last_input = now
            round_.answered.add(device)
        elif life.syncs and not self._schedule.rest_left(len(life.contributed), life.last_input, now):
            joined = self._sign_ups[device].joined if device in self._sign_ups else now
            self._sign_ups[device] = SignUp(joined, now, MIN_CIRCLE)

    def _collect(self, now: float) -> None:
        pace = self._schedule.server
        chosen = np.array(list(self._sign_ups), int)[
            pace.gathered([*self._sign_ups.values()], len(self.names), now)
        ]
        for members in self.neighbourhood.circles(chosen):
            tag = hashlib.sha256(repr((now, members.tolist())).encode()).digest()
            self._rounds.append(_ReplayedRound(tag, len(members), set(members.tolist()), now))
            for device in members.tolist():
                self.lives[device].round = self._rounds[-1]
                del self._sign_ups[device]
        for round_ in self._rounds:
            missing = len(round_.asked - round_.answered)
            verdict = pace.verdict(
                round_.step, round_.size, len(round_.answered), missing, now - round_.opened
            )
            if verdict is Decision.GIVE_UP:
                round_.step = Step.DONE
            elif verdict is Decision.CLOSE:
                self._advance(round_, now)
        self._rounds = [round_ for round_ in self._rounds if round_.step is not Step.DONE]

    def _advance(self, round_: _ReplayedRound, now: float) -> None:
        if round_.step <= Step.MASK:  # after it, anyone whose input counts may answer
            round_.asked = round_.answered
        round_.step, round_.answered, round_.opened = Step(round_.step + 1), set(), now
        if round_.step is Step.DONE:
            inputs = list(round_.inputs.values())
            self.tallies[round_.tag] = unmasked_tally(
                self.pack, inputs, round_.size, self.method.budget, self._rng
            )
