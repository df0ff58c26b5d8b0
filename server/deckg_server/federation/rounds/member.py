"""A member's side of a run: its algorithm, behind the account and the private sum."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec import Struct

from deckg.arrays import Ints, expect, expect_below
from deckg.errors import InputError, PrivacyError, ProtocolError, StoreError
from deckg.protocol import private_sum
from deckg.protocol.private_sum import Step
from deckg.protocol.private_sum.masks import derive
from deckg_server.federation.fedgrec import EXACT_VERSION, from_earlier_totals, with_exact_totals, with_noise
from deckg_server.federation.inputs.plan import Plan
from deckg_server.federation.inputs.visits import MemberVisits
from deckg_server.federation.model import MemberModel
from deckg_server.federation.rounds.journal import Journal
from deckg_server.federation.rounds.messages import Header, Question, Reply
from deckg_server.federation.sums.accounting import Account, Noise
from deckg_server.federation.sums.contributions import Finish, Total
from deckg_server.federation.sums.decomposition import RELATED


class _Stored(Struct, frozen=True):
    round: int
    state: bytes
    masked: bytes | None
    noised: Ints | None = None  # stored with the masks' secret, so that the two never part
    exact_version: int = 1


@dataclass
class _OpenSum:
    header: Header
    vector: Ints
    protocol: private_sum.Member
    masked: bytes | None = None  # sent again as it is: a second draw of noise would spend twice


def check_consent(plan: Plan, identity: Ed25519PrivateKey, visits: MemberVisits, *, exact: bool) -> None:
    """`exact` is this member's own choice. Nothing that the coordinator sends can make it."""
    if identity.public_key().public_bytes_raw() not in plan.keys:
        raise InputError("the plan does not list this member; send its card to the coordinator")
    if visits.fields.fingerprint != plan.catalogue:
        raise InputError("the catalogue differs from the plan's in its ids, categories, brands or positions")
    if plan.privacy is None and not exact:
        raise PrivacyError(
            "the plan asks for exact totals, which can give away histories; agree with --exact"
        )
    visits.fields.check_some_may_be_sent()
    if plan.privacy is None and not len(visits.sendable.pairs):
        raise InputError("all of this member's check-ins are at places that are sensitive or of unknown kind")


class FederationMember:
    """Picks up where `journal` ends, by replaying the stored totals. `model` is set when it is done.

    `record_input` gets each round's number and masked input before that is sent, and may refuse it.
    """

    def __init__(
        self,
        plan: Plan,
        identity: Ed25519PrivateKey,
        visits: MemberVisits,
        journal: Journal,
        *,
        exact: bool = False,
        record_input: Callable[[int, bytes], None] = lambda number, masked: None,
    ) -> None:
        check_consent(plan, identity, visits, exact=exact)
        self._plan, self._identity, self._journal = plan, identity, journal
        self._record_input = record_input
        noise = Noise(plan.privacy.epsilon, len(plan.members)) if plan.privacy else None
        self._account = Account(noise, len(plan.members))
        if noise:
            secret = derive(identity.private_bytes_raw(), "votes", plan.fingerprint.encode())
            self._program = with_noise(visits, plan.settings, plan.stars, noise, secret)
        else:
            self._program = with_exact_totals(visits, plan.settings, plan.stars)
        self._number = 0
        self._round: _OpenSum | None = None
        self.model: MemberModel | None = None
        stored = journal.get("round", _Stored)
        if stored and not noise and stored.exact_version != EXACT_VERSION:
            if stored.exact_version > EXACT_VERSION:
                raise StoreError("a newer release began this exact run; upgrade DecKG")
            totals = list(_stored_totals(journal))
            self._number = len(totals)
            self.model = from_earlier_totals(visits, plan.settings, plan.stars, totals)
            return
        self._advance(None)
        for total in _stored_totals(journal):
            self._advance(total)
        if stored and stored.round >= self._number:
            if stored.round > self._number or not self._round:
                raise StoreError("stored totals are missing, so this run cannot resume; start a new plan")
            self._round.protocol = private_sum.Member.from_bytes(stored.state, identity)
            self._round.masked = stored.masked
            if stored.noised is not None:
                self._round.vector = stored.noised

    @property
    def dismissed(self) -> bool:
        """Whether the coordinator has heard that every member is done."""
        return bool(self._journal.get("dismissed", bool))

    def answer(self, question: Question) -> Reply:
        if question.round == self._number + 1 and question.total and self._round and self._round.masked:
            _check_total(question.total, self._round.header)
            self._advance(question.total)
            self._journal.put(f"total-{self._number - 1}", question.total)
        if question.round != self._number:
            raise ProtocolError(f"the coordinator is at round {question.round}, and we are at {self._number}")
        if not (now := self._round):
            self._journal.put("dismissed", question.step is Step.DONE)
            return Reply(None)
        body = now.masked if question.step is Step.MASK and now.masked else self._take_step(now, question)
        if question.step is Step.MASK:
            self._record_input(self._number, body)
        return Reply(now.header, body)

    def _take_step(self, now: _OpenSum, question: Question) -> bytes:
        body = now.protocol.answer(question.step, question.body, self._plan.keys, now.vector)
        if question.step is Step.MASK:
            now.masked, now.vector = body, np.empty(0, np.int32)
        noised = now.vector if self._plan.privacy else None
        stored = _Stored(self._number, now.protocol.to_bytes(), now.masked, noised, EXACT_VERSION)
        self._journal.put("round", stored)
        return body

    def _advance(self, total: Total | None) -> None:
        """Run the algorithm up to its next sum."""
        self._number, self._round = self._number + (total is not None), None
        try:
            contribution = self._program.send(total) if total else next(self._program)
        except StopIteration as end:
            self.model = end.value
            return
        encoded = self._account.release(contribution)
        # A coordinator of any release stops a run in which the members' headers differ.
        version = "" if self._plan.privacy else f" (version {EXACT_VERSION})"
        header = Header(
            contribution.purpose + version,
            contribution.values.shape,
            32 if encoded.integers.dtype == np.int32 else 64,
            encoded.scale,
            contribution.finish,
        )
        context = header.context(self._plan, self._number)
        protocol = private_sum.Member(context, self._identity, minimum=len(self._plan.members))
        self._round = _OpenSum(header, encoded.integers, protocol)


def _stored_totals(journal: Journal) -> Iterator[Total]:
    for number in count():
        if not (total := journal.get(f"total-{number}", Total)):
            return
        yield total


def _check_total(total: Total, header: Header) -> None:
    rows, nothing = header.shape[0], np.empty(0, np.int8)
    try:
        expect("the total", total.values, f"f{header.bits // 8}", *header.shape)
        if max(total.values.max(), -total.values.min()) > 2.0**header.bits / header.scale:
            raise ValueError("the total is out of range")
        if header.finish is not Finish.NOTHING:
            eigenvalues = nothing if total.eigenvalues is None else total.eigenvalues
            expect("the list of eigenvalues", eigenvalues, np.float32, header.shape[1])
        if header.finish is Finish.RELATE:
            related = nothing if total.related is None else total.related
            expect("the table of relations", related, np.int32, rows, RELATED)
            expect_below("the table of relations", related + 1, rows + 1)
    except ValueError as error:
        raise ProtocolError(f"the coordinator sent a false total: {error}") from error
