"""A fleet as it is in life: devices start empty, and each is online for an hour now and then.

What a place pays is decided by `mechanisms.prices`, as in the ledger, and every wait by `Schedule`, as in a
collector. So places trickle out over several noisy rounds, members drop out, and the latest visits reach
no tally.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import get_args

import numpy as np

from deckg.arrays import Floats, Ints
from deckg.errors import InputError
from deckg.fleet.options import Options
from deckg.privacy import mechanisms
from deckg.privacy.mechanisms import Kind
from deckg.protocol.disclosures import MIN_CIRCLE, Counts, SyncRequest
from deckg.protocol.private_sum import Step
from deckg.protocol.schedule import DAY, HOUR, Decision, Epoch, SignUp, sync_wait
from deckg.ranking.crowd import Crowd
from deckg.ranking.refinement import Inputs
from deckg.ranking.visits import Visits
from deckg_server.city import Build
from deckg_server.graph.neighbours import Evidence, Neighbourhood
from deckg_server.simulation.fleet import Fleet, generator
from deckg_server.simulation.methods import Method
from deckg_server.simulation.tallies import unmasked_tally

ONLINE_DAYS = 0.3
MAX_DAYS = 20 * 365


@dataclass(eq=False)
class _ReplayedRound:
    tag: bytes
    members: Ints
    answered: dict[Step, set[int]]
    opened: float  # when its step began
    heard: float  # when the latest answer came
    step: Step = Step.SHARE
    inputs: list[Ints] = field(default_factory=list)

    def waiting_for(self) -> set[int]:
        return self.answered[self.step.entry] - self.answered[self.step]


@dataclass
class _Life:
    """What one device has done so far."""

    first_visits: Floats  # the time of the first visit to each eligible place
    paid: dict[Kind, Floats]  # the ε that each of them has spent
    synced: float
    seen: float
    syncs: list[SyncRequest] = field(default_factory=list)
    contributed: dict[bytes, Ints] = field(default_factory=dict)
    last_input: float = -np.inf
    round: _ReplayedRound | None = None
    tallies: int = 0  # how many had been published when it was last online


class Replay(Fleet):
    def __init__(self, build: Build, people: Mapping[str, Visits], method: Method, seed: int = 0) -> None:
        super().__init__(build, people, method, seed)
        times = np.concatenate([visits.times for visits in self.visits])
        if np.isnan(times).any() or np.ptp(times) > MAX_DAYS * DAY:
            raise InputError("a replay needs a time for every check-in, all within twenty years")
        self._rng, self._options = generator(seed, "replay"), Options()
        self._schedule = self._options.schedule
        self.lives = [self._new_life(device, times.min()) for device in range(len(self.names))]
        self._epoch, self._began, self._gathered = 1, times.min(), False
        self._sign_ups: dict[int, SignUp] = {}
        self._rounds: list[_ReplayedRound] = []
        self._crowds: dict[int, Crowd] = {}
        self.neighbourhood = Neighbourhood(self.pack)
        self.tallies: dict[bytes, Counts] = {}
        for day in np.arange(times.min(), times.max() - DAY, DAY).tolist():
            self._live_through(day)
        self.evidence = [Evidence.of(self.pack, life.syncs) for life in self.lives]

    def inputs(self, device: int) -> Inputs:
        life = self.lives[device]
        if life.tallies not in self._crowds:
            self._crowds[life.tallies] = Crowd.of(self.pack, list(self.tallies.items())[: life.tallies])
        return Inputs(self.indexed, self.visits[device], self._crowds[life.tallies], life.contributed)

    def _live_through(self, day: float) -> None:
        online = np.flatnonzero(self._rng.random(len(self.names)) < ONLINE_DAYS)
        hours = self._rng.integers(24, size=len(online))
        for hour in range(24):
            signed_up = len(self._sign_ups)
            for device in online[hours == hour].tolist():
                self._call(device, day + hour * HOUR)
            if hour == 0 or len(self._sign_ups) > signed_up:
                self._gather(day + (hour + 1) * HOUR)
            self._collect(day + (hour + 1) * HOUR)

    def _new_life(self, device: int, now: float) -> _Life:
        visits, eligible = self.visits[device], self.eligible[device]
        places, first = np.unique(visits.places, return_index=True)
        paid: dict[Kind, Floats] = {kind: np.zeros(len(eligible)) for kind in get_args(Kind)}
        return _Life(visits.times[first[np.searchsorted(places, eligible)]], paid, now, now)

    def _spend(self, device: int, kind: Kind, now: float) -> tuple[Ints, Floats]:
        life = self.lives[device]
        prices = mechanisms.prices(kind, life.paid, self.budget) * (life.first_visits <= now)
        life.paid[kind] += prices
        return self.eligible[device][prices > 0], prices[prices > 0]

    def _call(self, device: int, now: float) -> None:
        """An hour online, in which a device takes at most one step of a round."""
        life = self.lives[device]
        life.tallies, life.seen = len(self.tallies), now
        if now - life.synced >= sync_wait(self._options.sync_interval, len(life.syncs)):
            places, _ = self._spend(device, "sync", now)
            life.syncs.append(
                mechanisms.sync_request(self.pack, places, self.districts, self.budget, self._rng)
            )
            life.synced = now
            self.neighbourhood.observe(device, Evidence.of(self.pack, life.syncs))
        if (round_ := life.round) in self._rounds and device in round_.answered[round_.step.entry]:
            if device not in round_.answered[round_.step]:
                self._answer(device, round_, now)
        elif life.syncs and not self._schedule.rest_left(now - life.last_input, now - self._began):
            joined = self._sign_ups[device].joined if device in self._sign_ups else now
            self._sign_ups[device] = SignUp(joined, now, MIN_CIRCLE)

    def _answer(self, device: int, round_: _ReplayedRound, now: float) -> None:
        if round_.step is Step.MASK:
            life = self.lives[device]
            included = mechanisms.contribution(*self._spend(device, "tally", now), self.budget, self._rng)
            round_.inputs.append(included)
            life.contributed[round_.tag], life.last_input = included, now
        round_.answered[round_.step].add(device)
        round_.heard = now

    def _gather(self, now: float) -> None:
        pace = self._schedule.server
        if self._gathered or len(self._sign_ups) < MIN_CIRCLE:
            return
        free = sum(now - life.seen <= pace.lease and life.round not in self._rounds for life in self.lives)
        chosen = pace.gathered(list(self._sign_ups.values()), free, now, self._began)
        for members in self.neighbourhood.circles(np.array(list(self._sign_ups))[chosen]):
            tag = hashlib.sha256(repr((now, members.tolist())).encode()).digest()
            answered = {step: set(members.tolist() if step is Step.ADVERTISE else ()) for step in Step}
            self._rounds.append(_ReplayedRound(tag, members, answered, now, now))
            self._gathered = True
            for device in members.tolist():
                self.lives[device].round = self._rounds[-1]
                del self._sign_ups[device]

    def _collect(self, now: float) -> None:
        for round_ in list(self._rounds):
            step, waits = round_.step, (now - round_.opened, now - round_.heard)
            answers = len(round_.answered[step]), len(round_.waiting_for())
            verdict = self._schedule.server.verdict(step, len(round_.members), *answers, *waits)
            if verdict is Decision.CLOSE:
                round_.step, round_.opened, round_.heard = Step(step + 1), now, now
            if round_.step is Step.DONE:
                self._publish(round_)
            if round_.step is Step.DONE or verdict is Decision.GIVE_UP:
                self._rounds.remove(round_)
                self._gathered &= round_.step is Step.DONE
        if not self._schedule.epoch_left(Epoch(self._epoch, now - self._began), bool(self._rounds)):
            self._epoch, self._began, self._gathered = self._epoch + 1, now, False

    def _publish(self, round_: _ReplayedRound) -> None:
        self.tallies[round_.tag] = unmasked_tally(
            self.pack,
            round_.inputs,
            len(round_.members),
            self.budget,
            self._rng,
            trimmed=len(round_.answered[Step.UNMASK]),
            district=self._district_of(round_.members),
        )
