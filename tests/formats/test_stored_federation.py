"""federation-1.zip is a finished run of three at ε 4 in a generated village, with throwaway keys.

It has the coordinator's folder, member a's folder, its files and the rankings that it got.
federation-2.zip has the same of member a after a run with exact totals, whose sums hold the network's
weights. member-model-1.zip has a member's model of format 1, and the new places and next visits that it
ranked. Never rewrite them.
"""

import csv
import shutil
from datetime import datetime
from pathlib import Path

import pytest
from click.testing import CliRunner
from msgspec import structs

from deckg.errors import PrivacyError
from deckg.protocol.private_sum import Step
from deckg_server.catalogue import read_check_ins, read_places
from deckg_server.cli import main
from deckg_server.federation.folders.coordinator import CoordinatorFolder
from deckg_server.federation.folders.documents import read_document
from deckg_server.federation.folders.invitation import Invitation
from deckg_server.federation.folders.member import MemberFolder
from deckg_server.federation.inputs.fields import Fields, PlaceMap
from deckg_server.federation.inputs.plan import Privacy
from deckg_server.federation.inputs.visits import MemberVisits
from deckg_server.federation.model import MemberModel
from deckg_server.federation.prior import prior_of, read_prior
from deckg_server.federation.rounds.coordinator import Progress
from deckg_server.federation.rounds.journal import Journal
from deckg_server.federation.rounds.member import FederationMember
from deckg_server.federation.rounds.messages import Question
from deckg_server.federation.sums.contributions import Total


@pytest.fixture
def plan(tmp_path, monkeypatch):
    shutil.unpack_archive(Path(__file__).with_name("federation-1.zip"), tmp_path)
    monkeypatch.chdir(tmp_path)
    return read_document(Path("hub/plan.json"), Invitation).plan


def test_a_member_of_format_1_opens_with_its_key_and_what_it_spent(plan):
    member = MemberFolder(Path("a"))
    for _ in range(2):
        with member.opened() as (identity, ledger):
            assert identity.public_key().public_bytes_raw() == plan.members["a"]
            assert ledger.spent == 4
            with pytest.raises(PrivacyError, match="add up to ε 8"):
                member.journal(structs.replace(plan, run="second"), ledger, Privacy())


def test_a_half_finished_run_of_format_1_repeats_its_input_and_asks_for_no_further_sum(plan):
    run = Path("a", plan.fingerprint)
    total = Journal(run).get("total-0", Total)
    for later in ("total-0", "dismissed"):
        (run / later).unlink()
    visits = MemberVisits.of(Fields.of(read_places(Path("places.csv"))), read_check_ins(Path("a.csv")))
    folder, stored = MemberFolder(Path("a")), (run / "round").read_bytes()
    with folder.opened() as (identity, ledger):
        member = FederationMember(plan, identity, visits, folder.journal(plan, ledger, Privacy()))
        reply = member.answer(Question(0, Step.MASK))
        assert reply.header.shape == total.values.shape
        assert len(reply.body) > total.values.nbytes
        assert reply.body in stored
        assert member.answer(Question(1, Step.ADVERTISE, total=total)).header is None
        assert member.model
        assert ledger.spent == 4


def ranked(path):
    with Path(path).open(newline="") as file:
        return {(row["user_id"], row["place_id"]) for row in csv.DictReader(file)}


def resume(*terms):
    options = "--plan=hub/plan.json", "--places=places.csv", "--checkins=a.csv", "--rankings=again.csv"
    return CliRunner().invoke(main, ["federate", "member", "a", *options, *terms])


@pytest.mark.parametrize("totals", [0, 3, 13])
def test_a_half_finished_exact_run_of_version_1_is_refused_and_left_as_it_is(tmp_path, monkeypatch, totals):
    shutil.unpack_archive(Path(__file__).with_name("federation-2.zip"), tmp_path)
    monkeypatch.chdir(tmp_path)
    run = Path("a", read_document(Path("hub/plan.json"), Invitation).plan.fingerprint)
    for later in ["dismissed", *(f"total-{number}" for number in range(totals, 14))]:
        (run / later).unlink()
    before, result = {path: path.read_bytes() for path in run.iterdir()}, resume("--exact")
    assert result.exit_code == 1
    assert "an earlier release began this exact run" in result.output
    assert "write a new plan" in result.output
    assert {path: path.read_bytes() for path in run.iterdir()} == before
    assert not Path("a/model.zip").exists()


@pytest.mark.parametrize(("stored", "terms"), [("federation-1.zip", []), ("federation-2.zip", ["--exact"])])
def test_a_member_of_a_finished_run_gets_its_model_and_rankings(tmp_path, monkeypatch, stored, terms):
    shutil.unpack_archive(Path(__file__).with_name(stored), tmp_path)
    monkeypatch.chdir(tmp_path)
    result = resume(*terms)
    assert result.exit_code == 0, result.output
    assert ("network was trained on this member's check-ins alone" in result.output) == bool(terms)
    assert Path("a/model.zip").stat().st_mode & 0o777 == 0o600
    before, after = ranked("a.out"), ranked("again.csv")
    assert len(before & after) > 0.6 * len(before)  # the scores have improved since; chance is about 0.1
    person, place = min(after)
    assert place in [pick.place_id for pick in MemberModel.open("a").recommend(person=person)]


@pytest.mark.parametrize(
    ("name", "at"), [("rankings.csv", None), ("next.csv", datetime.fromisoformat("2030-06-01 19:00"))]
)
def test_a_model_of_format_1_ranks_as_it_did(tmp_path, name, at):
    shutil.unpack_archive(Path(__file__).with_name("member-model-1.zip"), tmp_path)
    model, before = MemberModel.open(tmp_path / "museum"), ranked(tmp_path / "museum" / name)
    after = {(one, pick.place_id) for one in model.people for pick in model.recommend(person=one, at=at)}
    assert len(before & after) > 0.99 * len(before)  # another processor may round a tie the other way


def test_a_coordinator_of_format_1_opens(plan):
    journal = CoordinatorFolder(Path("hub")).journal
    prior = prior_of(plan, journal.get("catalogue", PlaceMap), journal.get("progress", Progress).tally)
    stored = read_prior(Path("hub/prior.json"))
    assert len(stored) == 200
    assert len(prior.visitors) > 150
    assert prior.visitors == pytest.approx({place: stored[place] for place in prior.visitors}, abs=0.002)
