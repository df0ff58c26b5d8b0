"""The two long-running processes of a real federation. Either can be killed and started again."""

import logging
from collections.abc import Callable
from functools import partial

from deckg.protocol.private_sum import Step
from deckg_server.federation.folders.coordinator import CoordinatorFolder
from deckg_server.federation.folders.documents import read_document
from deckg_server.federation.folders.invitation import Invitation
from deckg_server.federation.folders.lock import exclusively
from deckg_server.federation.folders.member import MemberFolder
from deckg_server.federation.inputs.fields import PlaceMap
from deckg_server.federation.inputs.plan import Privacy
from deckg_server.federation.inputs.visits import MemberVisits
from deckg_server.federation.model import MemberModel
from deckg_server.federation.prior import prior_of, write_prior
from deckg_server.federation.rounds.coordinator import coordinate
from deckg_server.federation.rounds.messages import Question, Reply
from deckg_server.federation.transport.superlink import superlink
from deckg_server.federation.transport.supernode import serve

FAREWELL_SECONDS = 30

log = logging.getLogger(__name__)


def run_coordinator(folder: CoordinatorFolder, host: str) -> None:
    invitation = read_document(folder.invitation_path, Invitation)
    plan = invitation.plan
    with exclusively(folder.folder), superlink(folder, invitation, host) as link:
        log.info("Coordinating plan %s for %s, listening on %s", plan.fingerprint, invitation.address, host)
        progress = coordinate(plan, link.ask, folder.journal)
        fields = folder.journal.get("catalogue", PlaceMap)
        if fields and (prior := prior_of(plan, fields, progress.tally)):
            write_prior(prior, folder.prior_path)
            log.info("Wrote %s", folder.prior_path)
        list(link.ask(dict.fromkeys(plan.members, Question(progress.round, Step.DONE)), FAREWELL_SECONDS))


def run_member(
    folder: MemberFolder,
    invitation: Invitation,
    visits: MemberVisits,
    deliver: Callable[[MemberModel], None],
    *,
    limit: Privacy,
    exact: bool,
) -> None:
    """`deliver` gets the member's model as soon as it exists. A finished run needs no network."""
    from deckg_server.federation.rounds.member import (  # the coordinator needs no torch
        FederationMember,
        check_consent,
    )

    plan = invitation.plan
    with folder.opened() as (identity, ledger):
        check_consent(plan, identity, visits, exact=exact)
        journal, record_input = folder.journal(plan, ledger, limit), partial(ledger.record_input, plan)
        member = FederationMember(plan, identity, visits, journal, exact=exact, record_input=record_input)
        if member.model:
            deliver(member.model)
        else:
            ledger.check_open(plan)

        def answer(question: Question) -> Reply:
            unfinished, reply = not member.model, member.answer(question)
            if reply.header and question.step is Step.MASK:
                log.info("Round %d: sent our masked %s", question.round + 1, reply.header.purpose)
            if unfinished and member.model:
                deliver(member.model)
            return reply

        serve(folder, invitation, answer, lambda: member.dismissed)
