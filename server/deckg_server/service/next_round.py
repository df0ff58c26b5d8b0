"""What the fleet's next round is waiting for."""

import math
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from deckg.circles.collector import read_progress
from deckg.protocol.disclosures import MIN_CIRCLE
from deckg.protocol.private_sum import Step
from deckg.protocol.schedule import Epoch, Schedule
from deckg_server.service.epochs import Epochs
from deckg_server.service.registry import Registry

Stage = Literal["too few", "gathering", "summing", "resting"]


@dataclass(frozen=True)
class NextRound:
    epoch: int  # 0 before the first
    stage: Stage
    waiting_for: str  # in words
    due: datetime | None  # when that wait ends at the latest; None if no clock will end it
    signed_up: int  # and in no circle yet
    recently_seen: int


def next_round(registry: Registry, schedule: Schedule | None = None) -> NextRound:
    """From the server's files, whether or not it is running."""
    schedule = schedule or Schedule()
    epochs, pace, now = Epochs(registry, schedule), schedule.server, time.time()
    epoch, seen = epochs.current() or Epoch(0, 0), epochs.recently_seen()
    gathered, sign_ups, rounds = read_progress(registry.city.folder)
    needed = min((sign_up.minimum for sign_up in sign_ups), default=MIN_CIRCLE)

    def found(stage: Stage, what: str, at: float | None) -> NextRound:
        due = None if at is None else datetime.fromtimestamp(max(at, now), UTC).astimezone()
        return NextRound(epoch.number, stage, what, due, len(sign_ups), seen)

    if rounds:
        slowest = min(rounds, key=lambda one: (one.step, -one.missing))
        step = Step(slowest.step)
        what = f"{slowest.missing} of a circle of {slowest.size} to answer the {step.name.lower()} step"
        return found(
            "summing", what, slowest.opened + pace.longest_wait(step, slowest.size, slowest.answered)
        )
    if gathered == epoch.number:
        return found("resting", "the next epoch", now + schedule.epoch_left(epoch, summing=False))
    if len(sign_ups) < needed:
        return found(
            "too few", f"{needed} devices to sign up; {len(sign_ups)} have, of {seen} seen lately", None
        )
    enough_since = max(sorted(sign_up.joined for sign_up in sign_ups)[needed - 1], now - epoch.age)
    most = max(math.ceil(pace.most * seen), needed)
    what = f"{most} of the {seen} devices seen lately to sign up; {len(sign_ups)} have"
    return found("gathering", what, enough_since + pace.gather)
