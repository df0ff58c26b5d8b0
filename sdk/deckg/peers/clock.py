"""Waits that outlast a run, on a machine whose clock may be decades off and may jump.

A Pi boots in 1970 and is set right a moment later. Neither may end a rest, abandon a round or set off a sync.
"""

import time

from deckg.protocol.schedule import MINUTE, is_believable
from deckg.store import Store

BOOT_SECONDS = 10 * MINUTE  # within which a machine that can set its clock has done so


def start_of_wait(store: Store, wait: str, since: float, now: float) -> float:
    """When, by the clock that shows `now`, the `wait` began that was stamped `since`.

    If the clock was wrong then or is wrong now, the wait begins again, once. It is too long rather than too
    short, and resumes from `since` should the clock return.
    """
    if is_believable(since, now):
        return since
    setting = f"restart of {wait}"
    stamp, restarted = store.get(setting, tuple[float, float]) or (None, now)
    if stamp == since and is_believable(restarted, now):
        return restarted
    if time.monotonic() > BOOT_SECONDS:  # it counts from boot
        store.set(setting, (since, now))
    return now
