"""What a member has spent. A copy of its folder may not know all of that, and so sends nothing."""

import hashlib
import math

from deckg.errors import InputError, PrivacyError
from deckg.privacy.copies import CopyDetector
from deckg.store import Store
from deckg_server.federation.inputs.plan import Plan, Privacy


class MemberLedger:
    """It notices a copy in the way that a device's ledger does."""

    def __init__(self, store: Store) -> None:
        self._store, self._copies = store, CopyDetector(store)

    @property
    def spent(self) -> float:
        ((in_runs,),) = self._store.query("SELECT total(epsilon) FROM runs")
        return float(in_runs + (self._store.get("written_off", float) or 0))

    def __contains__(self, plan: Plan) -> bool:
        return bool(self._store.query("SELECT 1 FROM runs WHERE plan = ?", [plan.fingerprint]))

    def begin(self) -> None:
        """Take this folder for the original."""
        self._copies.settle()

    def enter(self, fingerprint: str, privacy: Privacy | None) -> None:
        with self._store.transaction() as db:
            run = fingerprint, privacy.epsilon if privacy else 0.0
            db.execute("INSERT OR IGNORE INTO runs (plan, epsilon) VALUES (?, ?)", run)

    def charge(self, plan: Plan, limit: Privacy) -> None:
        """Enter a new run, unless all runs together would pass `limit`."""
        self._refuse_a_copy()
        with self._store.transaction():
            self.enter(plan.fingerprint, plan.privacy)
            if plan.privacy and (spent := self.spent) > limit.epsilon + 1e-9:
                raise PrivacyError(
                    f"this member's runs would add up to ε {spent:g}; agree with --epsilon {spent:g}"
                )
            self._copies.renew()

    def check_open(self, plan: Plan) -> None:
        """Raises PrivacyError unless the run may still send."""
        self._refuse_a_copy()
        if not self._store.query("SELECT 1 FROM runs WHERE plan = ? AND NOT closed", [plan.fingerprint]):
            raise PrivacyError(
                "this run began before the folder was restored, so it is over; start a new plan"
            )

    def record_input(self, plan: Plan, number: int, masked: bytes) -> None:
        """Call before a masked input is sent. The same one may go again, and no other."""
        self.check_open(plan)
        key, digest = (plan.fingerprint, number), hashlib.sha256(masked).digest()
        with self._store.transaction() as db:
            db.execute("INSERT OR IGNORE INTO inputs (plan, round, digest) VALUES (?, ?, ?)", [*key, digest])
            if (
                self._store.query("SELECT digest FROM inputs WHERE plan = ? AND round = ?", key)[0][0]
                != digest
            ):
                raise PrivacyError(
                    f"round {number + 1} has had an input that this run's files do not hold, and a second"
                    " would spend twice; start a new plan"
                )
            self._copies.renew()

    def recover(self, spent: float | None) -> None:
        """Let a copy send again. `spent` is the ε of all its runs so far, or None if it was only moved."""
        if spent is not None and not 0 <= spent < math.inf:
            raise InputError(f"the ε that was spent must be 0 or more, not {spent:g}")
        with self._store.transaction() as db:
            if not self._copies.copy_reason():
                raise PrivacyError("this folder is not taken for a copy, so there is nothing to recover")
            if spent is not None:
                earlier = self._store.get("written_off", float) or 0.0
                self._store.set("written_off", earlier + max(spent - self.spent, 0.0))
                db.execute("UPDATE runs SET closed = 1")
            self._copies.settle()

    def _refuse_a_copy(self) -> None:
        if doubt := self._copies.copy_reason():
            raise PrivacyError(
                f"this member may have spent more than the ε {self.spent:g} in its ledger, since {doubt};"
                f" see `deckg-server federate recover {self._store.path.parent} --help`"
            )
