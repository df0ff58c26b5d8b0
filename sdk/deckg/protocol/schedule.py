"""When devices sync, circles form and steps close. Times are seconds, and the caller owns the clock.

Nothing here reads a history, so timing gives nothing away.
"""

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
    quiet: float  # in place of `gather`, when every device that could sign up has
    stragglers: float  # for the last third, at the share and mask steps
    patience: float  # for two thirds, while nothing is spent
    last_hope: float  # for two thirds, once places are spent

    def pause(self, waited: float, longest: float) -> float:
        """Between calls of a member that has `waited` since its last step: each pause doubles the wait.

        A round in which it has waited `longest` before is not about to hurry, so the doubling starts late.
        """
        return min(max(waited, longest / 8, self.soonest), self.latest)

    def has_lapsed(self, sign_up: SignUp, now: float) -> bool:
        return now - sign_up.seen > self.lease

    def gathered(self, sign_ups: Sequence[SignUp], devices: int, now: float) -> list[int]:
        """The sign-ups, by position, to put into circles now. `devices` could sign up at most."""
        live = [i for i, sign_up in enumerate(sign_ups) if not self.has_lapsed(sign_up, now)]
        chosen = sorted(live, key=lambda i: sign_ups[i].minimum)
        while chosen and sign_ups[chosen[-1]].minimum > len(chosen):
            chosen.pop()
        if not chosen:
            return []
        joined = sorted(sign_ups[i].joined for i in chosen)
        enough_since = joined[sign_ups[chosen[-1]].minimum - 1]
        settled = len(live) >= devices and now - joined[-1] >= self.quiet
        return sorted(chosen) if settled or now - enough_since >= self.gather else []

    def verdict(self, step: Step, size: int, answered: int, missing: int, waited: float) -> Decision:
        """What to do about a step that has been open for `waited` in a circle of `size`."""
        if answered < threshold(size):
            return Decision.GIVE_UP if waited >= self._limit(step) else Decision.WAIT
        # After the mask step the total is fixed, and any two thirds can finish the round.
        done = step > Step.MASK or not missing or waited >= self.stragglers
        return Decision.CLOSE if done else Decision.WAIT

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
    )
    rest: float = 30 * DAY  # after a first round; twice that after a second, then three times
    lan_first: float = 5 * MINUTE  # a LAN circle's head start over the server, where one could form

    def rest_left(self, rounds: int, last_input: float, now: float) -> float:
        """How long a device that has sent `rounds` inputs waits before it signs up again.

        Every round adds noise and a place is counted once, so rounds must be few.
        """
        return max(self.rest * min(rounds, 3) - (now - last_input), 0)
