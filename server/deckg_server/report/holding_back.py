"""Which check-ins a report learns from, and which it is scored on."""

from dataclasses import dataclass

from deckg.errors import InputError
from deckg_server.catalogue import CheckIns
from deckg_server.evaluation.metrics import wanted_places
from deckg_server.evaluation.splits import split

SHARE = 0.2


@dataclass(frozen=True)
class Split:
    train: CheckIns
    test: CheckIns
    how: str  # what is held back, in words
    wanted: dict[str, set[str]]


def hold_back(check_ins: CheckIns, test: CheckIns | None, seed: int = 0) -> Split:
    if test is not None:
        return Split(check_ins, test, "those of the test file", wanted_places(check_ins, test))
    train, test = split(check_ins, SHARE, seed)
    how = f"the latest {SHARE:.0%} of the file"
    if check_ins.times is None:
        how = f"a random {SHARE:.0%} of the pairs of person and place, since the file has no times"
    try:
        return Split(train, test, how, wanted_places(train, test))
    except InputError:
        raise InputError(f"nobody visits a new place in {how}, so there is nothing to score") from None
