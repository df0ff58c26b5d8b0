"""Places that are sensitive, or of unknown kind and not vouched for, change nothing that a member sends."""

from dataclasses import replace

import numpy as np
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from deckg.protocol import private_sum
from deckg.protocol.private_sum import Step
from deckg_server.catalogue import CheckIns, vouch_for_all
from deckg_server.federation.fedgrec import with_exact_totals
from deckg_server.federation.inputs.fields import Fields
from deckg_server.federation.inputs.plan import ModelKind, ModelSettings, Plan, Privacy, Stars
from deckg_server.federation.inputs.visits import MemberVisits
from deckg_server.federation.network import training
from deckg_server.federation.prior import prior_of
from deckg_server.federation.rounds.coordinator import coordinate
from deckg_server.federation.rounds.journal import Journal
from deckg_server.federation.rounds.member import FederationMember
from deckg_server.federation.simulation.scenario import FederationScenario, divide, run_scenario
from deckg_server.federation.sums import accounting

KINDS = {"clinic": "Health > Hospital", "unknown": "4711", "blank": "", "marked": "Food > Café"}
SETTINGS, STARS = ModelSettings(rounds=2, dimension=8), Stars(1, 5)


@pytest.fixture(scope="module")
def places(village):
    """The village, with one place of each of KINDS that nobody in `check_ins` has been to."""
    more = {name: [*value, *value[:4]] for name, value in vars(village).items()}
    more |= {
        name: np.array(more[name]) for name, value in vars(village).items() if isinstance(value, np.ndarray)
    }
    more["ids"][-4:], more["categories"][-4:] = KINDS, KINDS.values()
    more["vouched"][-4:], more["sensitive"][-4:] = False, [False, False, False, True]
    return replace(village, **more)


def with_visits(check_ins, people, places):
    """Each of `people` goes to each of `places`, later than any other check-in, and gives four stars."""
    people, places = [person for person in people for _ in places], list(places) * len(people)
    times = np.append(check_ins.times, np.full(len(people), check_ins.times.max() + 1e6))
    ratings = np.append(check_ins.ratings, np.full(len(people), 4.0))
    return CheckIns([*check_ins.people, *people], [*check_ins.places, *places], times, None, ratings)


@pytest.fixture
def messages(check_ins, friends, monkeypatch):
    """Runs a federation in which member a has further visits. All randomness repeats from run to run."""
    monkeypatch.setattr(training, "STEPS", (1, 1))
    monkeypatch.setattr(accounting, "secure_generator", lambda: np.random.default_rng(0))
    monkeypatch.setattr(private_sum.member.secrets, "token_bytes", lambda size: next(secrets)[:size])
    identities = {name: Ed25519PrivateKey.from_private_bytes(name.encode() * 32) for name in "abc"}
    keys = {name: identity.public_key().public_bytes_raw() for name, identity in identities.items()}
    secrets = iter(())

    def run(places, privacy, visited=()):
        nonlocal secrets
        secrets, fields = map(np.random.default_rng(0).bytes, [32] * 1000), Fields.of(places)
        parts = dict(
            zip("abc", divide(fields, check_ins, FederationScenario(SETTINGS, privacy, 3)), strict=True)
        )
        people = [*sorted(set(parts["a"].people)), "with no other place"]
        parts["a"], ties = with_visits(parts["a"], people, visited), [(one, people[-1]) for one in people]
        plan, said = Plan(1, "run", fields.fingerprint, keys, privacy, STARS, SETTINGS), []
        members = {
            name: FederationMember(
                plan,
                identities[name],
                MemberVisits.of(fields, part, friends + ties, STARS),
                Journal(),
                exact=True,
            )
            for name, part in parts.items()
        }

        def ask(questions):
            replies = [members[name].answer(question) for name, question in questions.items()]
            said.append((questions["a"].step, replies[0]))
            return replies

        prior = prior_of(plan, fields, coordinate(plan, ask, Journal()).tally)
        assert len(members["a"].model.rankings()) == len(people) - (not visited)
        assert any(step is Step.MASK for step, _ in said)
        return said, prior

    return run


@pytest.mark.parametrize("privacy", [Privacy(), None], ids=["noise", "exact"])
def test_withheld_places_change_no_byte_and_ordinary_ones_do(places, messages, privacy):
    without = messages(places, privacy)
    assert messages(places, privacy, KINDS) == without
    assert messages(places, privacy, ["p1"])[0] != without[0]


def test_withheld_places_do_not_decide_whether_a_member_holds_visits_out(places, check_ins):
    """A member with only ids holds nothing out, and its only rating is of a withheld place."""
    fields, nothing = Fields.of(places), np.zeros(len(places), np.int64)
    fields = replace(fields, points=fields.points * np.nan, categories=nothing, brands=nothing)

    def counts(rated_place):
        ratings = np.append(np.full(len(check_ins), np.nan), 4)
        more = CheckIns([*check_ins.people, "z"], [*check_ins.places, rated_place], None, None, ratings)
        visits = MemberVisits.of(fields, more, [(check_ins.people[0], "z")], STARS)
        return next(with_exact_totals(visits, SETTINGS, STARS)).values

    assert counts("clinic").tolist() == counts("not in the catalogue").tolist()
    assert counts("p1").sum() < 0.9 * counts("clinic").sum()


def test_vouching_lets_in_unknown_places_and_no_sensitive_one(places, messages):
    assert not KINDS.keys() & messages(places, Privacy(), KINDS)[1].visitors.keys()
    vouched = vouch_for_all(places)
    assert messages(vouched, Privacy(), ["clinic", "marked"]) == messages(vouched, Privacy())
    visitors = messages(vouched, Privacy(), KINDS)[1].visitors
    assert KINDS.keys() & visitors.keys() == {"unknown", "blank"}
    assert visitors["unknown"] > 10


@pytest.mark.parametrize("privacy", [Privacy(), None], ids=["noise", "exact"])
def test_a_member_still_recommends_unknown_places_to_its_own_people(places, check_ins, privacy):
    regulars = sorted(set(check_ins.people))[::2]
    scenario = FederationScenario(ModelSettings(ModelKind.SPECTRAL), privacy, 3)

    def shares_of_the_others(visited):
        run = run_scenario(Fields.of(places), with_visits(check_ins, regulars, visited), (), scenario)
        tops = [top for person, top in run.rankings(70).items() if person not in regulars]
        return {kind: np.mean([kind in top for top in tops]) for kind in KINDS}

    shares = shares_of_the_others(["unknown", "clinic"])
    assert shares["unknown"] > shares_of_the_others([])["unknown"] + 0.5
    assert shares["clinic"] == 0
