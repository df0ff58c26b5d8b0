import itertools

import numpy as np
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec import structs

from deckg import wire
from deckg.errors import InputError, PrivacyError, ProtocolError, StoreError
from deckg.protocol.private_sum import Step
from deckg.protocol.private_sum.messages import Answer
from deckg_server.federation.inputs.plan import ModelKind, ModelSettings, Plan, Privacy, Stars
from deckg_server.federation.inputs.visits import MemberVisits
from deckg_server.federation.network import training
from deckg_server.federation.rounds.coordinator import coordinate
from deckg_server.federation.rounds.journal import Journal
from deckg_server.federation.rounds.member import FederationMember
from deckg_server.federation.rounds.messages import Question, Reply
from deckg_server.federation.simulation.scenario import FederationScenario, divide
from deckg_server.federation.sums.contributions import Total


class Killed(Exception):
    pass


class Federation:
    """Three members whose messages pass through bytes, and whose state is on disk."""

    def __init__(self, fields, check_ins, folder, privacy, settings):
        self.identities = {name: Ed25519PrivateKey.generate() for name in "abc"}
        keys = {name: key.public_key().public_bytes_raw() for name, key in self.identities.items()}
        self.plan = Plan(1, "run", fields.fingerprint, keys, privacy, Stars(1, 5), settings)
        parts = divide(fields, check_ins, FederationScenario(settings, privacy, 3))
        self.visits = {
            name: MemberVisits.of(fields, part, stars=Stars(1, 5))
            for name, part in zip("abc", parts, strict=True)
        }
        self.folder, self.said = folder, {}
        for name in [*"abc", "hub"]:
            (folder / name).mkdir(parents=True)
        self.members = {name: self.start(name) for name in "abc"}

    def start(self, name, **options):
        return FederationMember(
            self.plan,
            self.identities[name],
            self.visits[name],
            Journal(self.folder / name),
            exact=True,
            **options,
        )

    def run(self, kill=lambda name, question: False):
        """`kill` says after which answers the member and the coordinator both die."""

        def ask(questions):
            for name, question in questions.items():
                reply = wire.encode(self.members[name].answer(wire.decode(wire.encode(question), Question)))
                assert self.said.setdefault((name, question.round, question.step), reply) == reply
                if kill(name, question):
                    self.members[name] = self.start(name)
                    raise Killed
                yield wire.decode(reply, Reply)

        return coordinate(self.plan, ask, Journal(self.folder / "hub"))

    def run_with_kills(self, moments):
        left = set(moments)

        def kill(name, question):
            due = (name, question.round, question.step) in left
            left.discard((name, question.round, question.step))
            return due

        for _ in moments:
            with pytest.raises(Killed):
                self.run(kill)
        return self.run()

    def stop_at(self, number, step):
        with pytest.raises(Killed):
            self.run(lambda name, question: (name, question.round, question.step) == ("c", number, step))

    def rankings(self):
        return [member.model.rankings() for member in self.members.values()]


@pytest.fixture
def noised(fields, check_ins, tmp_path):
    return Federation(fields, check_ins, tmp_path, Privacy(), ModelSettings(ModelKind.SPECTRAL))


def test_kills_at_every_step_draw_no_fresh_noise(noised):
    progress = noised.run_with_kills(list(itertools.product("b", (0, 1), list(Step)[:5])))
    assert progress.done
    assert noised.start("a").model.rankings() == noised.rankings()[0]


def test_a_member_set_back_to_before_its_input_masks_the_same_noise(noised):
    noised.stop_at(0, Step.SHARE)
    earlier = (noised.folder / "a" / "round").read_bytes()
    noised.stop_at(0, Step.MASK)
    (noised.folder / "a" / "round").write_bytes(earlier)
    noised.members["a"] = noised.start("a")
    assert noised.run().done  # which checks that each answer is the one given before


def test_an_input_that_the_ledger_refuses_is_never_sent(noised):
    def refuse(number, masked):
        raise PrivacyError("a copy")

    for _ in range(2):  # made afresh, then from the journal
        noised.members["a"] = noised.start("a", record_input=refuse)
        with pytest.raises(PrivacyError, match="a copy"):
            noised.run()
    assert ("a", 0, Step.MASK) not in noised.said


def test_a_resumed_run_ends_with_the_same_model(fields, check_ins, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "STEPS", (2, 2))
    # A loss that always falls, so that the result is the last round's network and not the untrained one.
    monkeypatch.setattr(
        training.NetworkTrainer, "_validate", lambda self: -self.network.personal.output.norm().item()
    )
    settings = ModelSettings(rounds=3, dimension=8)
    smooth, rough = (Federation(fields, check_ins, tmp_path / name, None, settings) for name in "xy")
    assert smooth.run().tally is None
    rough.run_with_kills([("a", 3, Step.MASK), ("b", 10, Step.ADVERTISE), ("c", 11, Step.CONFIRM)])
    assert rough.rankings() == smooth.rankings()
    assert all(member.model.network.module.personal.output.any() for member in rough.members.values())


def test_the_coordinator_sees_masks_and_a_noised_total(noised):
    tally = noised.run().tally
    truth = sum(visits.visited.sum(axis=0) for visits in noised.visits.values())
    assert 0.3 < (tally.sum(axis=1) - truth).std() < 1.5
    masked = wire.decode(wire.decode(noised.said["a", 0, Step.MASK], Reply).body, Answer).body
    assert np.median(np.abs(np.frombuffer(masked, "<i8").astype(float))) > 2.0**58


def test_exact_totals_need_the_members_own_consent(noised):
    exact = structs.replace(noised.plan, privacy=None)
    with pytest.raises(PrivacyError, match="agree with --exact"):
        FederationMember(exact, noised.identities["a"], noised.visits["a"], Journal())


def test_another_catalogue_is_refused(noised):
    with pytest.raises(InputError, match="catalogue differs"):
        FederationMember(
            structs.replace(noised.plan, catalogue="0"), noised.identities["a"], noised.visits["a"], Journal()
        )


def test_a_round_needs_every_member(noised):
    def ask(questions):
        present = "ab" if questions["a"].step is Step.MASK else "abc"
        return [noised.members[name].answer(questions[name]) for name in present]

    with pytest.raises(ProtocolError, match="needs 3"):
        coordinate(noised.plan, ask, Journal())


def test_an_exact_run_stops_before_any_input_if_a_member_has_sums_of_version_1(fields, check_ins, tmp_path):
    federation = Federation(fields, check_ins, tmp_path, None, ModelSettings(ModelKind.SPECTRAL))

    def ask(questions):
        assert (questions["a"].round, questions["a"].step) == (0, Step.ADVERTISE)
        *ours, theirs = (federation.members[name].answer(question) for name, question in questions.items())
        return [*ours, Reply(structs.replace(theirs.header, purpose="visitors"), theirs.body)]

    with pytest.raises(ProtocolError, match="same release"):
        coordinate(federation.plan, ask, Journal())


def test_rounds_cannot_be_repeated_or_skipped(noised, fields):
    noised.stop_at(1, Step.SHARE)
    for number in (0, 2, 3):
        with pytest.raises(ProtocolError, match="we are at 1"):
            noised.members["a"].answer(Question(number, Step.ADVERTISE, total=Total(np.zeros(len(fields)))))


@pytest.mark.parametrize("values", [np.zeros(3), np.full((200, 2), np.nan), np.full((200, 2), 1e300)])
def test_a_false_total_is_refused(noised, values):
    noised.stop_at(0, Step.UNMASK)
    with pytest.raises(ProtocolError, match="false total"):
        noised.members["a"].answer(Question(1, Step.ADVERTISE, total=Total(values)))
    assert noised.run().done


def test_a_member_with_lost_totals_does_not_answer_again(noised):
    noised.stop_at(1, Step.MASK)
    (noised.folder / "a" / "total-0").unlink()
    with pytest.raises(StoreError, match="cannot resume"):
        noised.start("a")
