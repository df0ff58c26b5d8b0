"""The two long-running processes of a real federation. Either can be killed and started again."""

import logging
from collections.abc import Callable

from deckg.protocol.private_sum import Step
from deckg_server.federation import flower
from deckg_server.federation.coordinator import coordinate
from deckg_server.federation.documents import read_document
from deckg_server.federation.fields import Fields
from deckg_server.federation.folders import CoordinatorFolder, Invitation, MemberFolder, exclusively
from deckg_server.federation.messages import Question, Reply
from deckg_server.federation.plan import Privacy
from deckg_server.federation.prior import prior_of, write_prior
from deckg_server.federation.visits import Visits

FAREWELL_SECONDS = 30

log = logging.getLogger(__name__)


def run_coordinator(folder: CoordinatorFolder, host: str) -> None:
    invitation = read_document(folder.invitation_path, Invitation)
    plan = invitation.plan
    with exclusively(folder.folder), flower.superlink(folder, invitation, host) as link:
        log.info("Coordinating plan %s for %s, listening on %s", plan.fingerprint, invitation.address, host)
        progress = coordinate(plan, link.ask, folder.journal)
        fields = folder.journal.get("catalogue", Fields)
        if fields and (prior := prior_of(plan, fields, progress.tally)):
            write_prior(prior, folder.prior_path)
            log.info("Wrote %s", folder.prior_path)
        list(link.ask(dict.fromkeys(plan.members, Question(progress.round, Step.DONE)), FAREWELL_SECONDS))


def run_member(
    folder: MemberFolder,
    invitation: Invitation,
    visits: Visits,
    deliver: Callable[[dict[str, list[str]]], None],
    *,
    limit: Privacy,
    exact: bool,
) -> None:
    """`deliver` gets the member's recommendations as soon as they exist. A finished run needs no network."""
    from deckg_server.federation.member import Member, check_consent  # the coordinator needs no torch

    plan, identity = invitation.plan, folder.identity()
    check_consent(plan, identity, visits, exact=exact)
    with exclusively(folder.folder):
        member = Member(plan, identity, visits, folder.charge(plan, limit), exact=exact)
        if member.recommender:
            deliver(member.recommender.recommend())

        def answer(question: Question) -> Reply:
            unfinished, reply = not member.recommender, member.answer(question)
            if reply.header and question.step is Step.MASK:
                log.info("Round %d: sent our masked %s", question.round + 1, reply.header.purpose)
            if unfinished and member.recommender:
                deliver(member.recommender.recommend())
            return reply

        flower.serve(folder, invitation, answer, lambda: member.dismissed)
