"""When devices sync, epochs begin, circles form and steps close.

Times are seconds, and the caller owns the clock. Nothing here reads a history, so timing gives nothing away.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from deckg.protocol.private_sum import Step, threshold

MINUTE = 60.0
HOUR = 60 * MINUTE
DAY = 24 * HOUR

SLOWING = 8  # each wait for an automatic sync is this many times the last
SLOWEST = 720  # times the first: thirty days, by default

LONGEST_ABSENCE = 3 * 365 * DAY  # beyond this, a wrong clock is the likelier story


def is_believable(since: float, now: float) -> bool:
    """Whether two readings of a wall clock tell how much time has passed."""
    return 0 <= now - since <= LONGEST_ABSENCE


def sync_wait(first_wait: float, count: int) -> float:
    """Until the next automatic sync, after `count` of them. One with no new place is pure noise."""
    return float(first_wait * min(SLOWING ** min(count, 8), SLOWEST))


class Decision(Enum):
    WAIT = auto()
    CLOSE = auto()
    GIVE_UP = auto()


@dataclass(frozen=True)
class Epoch:
    """A stretch of time in which the whole fleet makes one round of tallies."""

    number: int  # from 1
    age: float  # how long ago it began


@dataclass(frozen=True)
class SignUp:
    joined: float
    seen: float
    minimum: int


@dataclass(frozen=True)
class Pace:
    """The timing of one kind of collector's rounds."""

    soonest: float  # between a member's calls, just after something has happened
    latest: float  # and when nothing has for long
    lease: float  # a sign-up lapses when its device has not called for this long
    gather: float  # for more members, once there are enough
    quiet: float  # in place of `gather`, when `most` of the devices that could sign up have
    stragglers: float  # for the last third, at the share and mask steps
    patience: float  # for two thirds, while nothing is spent
    last_hope: float  # for two thirds, once places are spent
    most: float = 1.0  # a share
    silence: float = math.inf  # in place of `stragglers`, since the last answer; longer in a slow step
    linger: float = 0  # since the last answer, for the last third's surplus noise

    def pause(self, waited: float, longest: float) -> float:
        """Between calls of a member that has `waited` since its last step: each pause doubles the wait.

        A round in which it has waited `longest` before is not about to hurry, so the doubling starts late.
        """
        return min(max(waited, longest / 8, self.soonest), self.latest)

    def has_lapsed(self, sign_up: SignUp, now: float) -> bool:
        return now - sign_up.seen > self.lease

    def gathered(
        self, sign_ups: Sequence[SignUp], devices: int, now: float, began: float = -math.inf
    ) -> list[int]:
        """The sign-ups, by position, to put into circles now.

        `devices` could sign up at most, and the wait for them starts no sooner than the epoch `began`.
        """
        live = [i for i, sign_up in enumerate(sign_ups) if not self.has_lapsed(sign_up, now)]
        chosen = sorted(live, key=lambda i: sign_ups[i].minimum)
        while chosen and sign_ups[chosen[-1]].minimum > len(chosen):
            chosen.pop()
        if not chosen:
            return []
        joined = sorted(sign_ups[i].joined for i in chosen)
        enough_since = max(joined[sign_ups[chosen[-1]].minimum - 1], began)
        settled = len(live) >= self.most * devices and now - joined[-1] >= self.quiet
        return sorted(chosen) if settled or now - enough_since >= self.gather else []

    def verdict(
        self, step: Step, size: int, answered: int, missing: int, waited: float, silent: float = 0
    ) -> Decision:
        """What to do about a step that has been open for `waited`, and had no answer for `silent`."""
        if answered < threshold(size):
            return Decision.GIVE_UP if waited >= self._limit(step) else Decision.WAIT
        if step <= Step.MASK:
            done = waited >= self.stragglers or silent >= max(self.silence, waited / 2)
        else:  # the total is fixed, and any two thirds can finish the round
            done = step is Step.CONFIRM or silent >= self.linger
        return Decision.CLOSE if done or not missing else Decision.WAIT

    def longest_wait(self, step: Step, size: int, answered: int) -> float:
        """From the opening of a step until it is closed or given up, as things stand."""
        return self._limit(step) if answered < threshold(size) else self.stragglers

    def is_overdue(self, answered: Step, waited: float) -> bool:
        """Whether a member should give up on a collector: that step and the next must both have ended."""
        return answered > Step.ADVERTISE and waited > 2 * self._limit(answered)

    def _limit(self, step: Step) -> float:
        return self.last_hope if step >= Step.MASK else self.patience


@dataclass(frozen=True)
class Schedule:
    lan: Pace = Pace(
        soonest=0.5,
        latest=10,
        lease=MINUTE,
        gather=MINUTE,
        quiet=5,
        stragglers=MINUTE,
        patience=10 * MINUTE,
        last_hope=7 * DAY,
        linger=10,
    )
    # For devices that are online on 30% of days: 97% of them call within any ten days.
    server: Pace = Pace(
        soonest=20,
        latest=46 * HOUR,
        lease=14 * DAY,
        gather=10 * DAY,
        quiet=2 * MINUTE,
        stragglers=10 * DAY,
        patience=20 * DAY,
        last_hope=60 * DAY,
        most=0.9,
        silence=2 * HOUR,
        linger=20 * MINUTE,
    )
    rest: float = 3 * DAY  # the least between a device's inputs, whatever the server says
    lan_first: float = 5 * MINUTE  # a LAN circle's head start over the server, where one could form
    epoch: float = 14 * DAY

    def epoch_left(self, epoch: Epoch, summing: bool) -> float:
        """Until it ends. The first is short, as its devices have only just begun.

        An epoch outlasts its rounds, so that all members are ready for the next together.
        """
        return max(self.epoch * (2 if summing else 0.5 if epoch.number == 1 else 1) - epoch.age, 0)

    def rest_left(self, since_input: float, epoch_age: float | None) -> float:
        """How long a device waits, at least, before it signs up again: one input to each epoch.

        `epoch_age` is that of the latest that it has heard of. With no word from the server, it counts on.
        """
        if epoch_age is None:
            return max(max(self.rest, self.epoch) - since_input, 0)
        if epoch_age >= 2 * self.epoch:
            epoch_age %= self.epoch
        # An epoch that is overdue may end at any moment.
        next_epoch = 0 if since_input > epoch_age else max(self.epoch - epoch_age, self.server.soonest)
        return max(self.rest - since_input, next_epoch)
