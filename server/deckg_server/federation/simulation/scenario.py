"""A whole federation in one process: the members' and the coordinator's own code, masks and all."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from deckg.arrays import Floats, Ints
from deckg.errors import InputError
from deckg.pack.catalogue import entity_keys
from deckg_server.catalogue import CheckIns
from deckg_server.evaluation.splits import select
from deckg_server.federation.fedgrec import with_exact_totals
from deckg_server.federation.inputs.fields import Fields, lookup
from deckg_server.federation.inputs.plan import ModelSettings, Plan, Privacy, Stars, check_size
from deckg_server.federation.inputs.visits import MemberVisits
from deckg_server.federation.model import MemberModel
from deckg_server.federation.prior import NoisedPrior, prior_of
from deckg_server.federation.rounds.coordinator import coordinate
from deckg_server.federation.rounds.journal import Journal
from deckg_server.federation.rounds.member import FederationMember
from deckg_server.federation.rounds.messages import Question, Reply
from deckg_server.federation.sums.contributions import alone
from deckg_server.graph.clusters import bisect

Split = Literal["random", "geography"]
Method = Literal["federated", "alone", "pooled"]


@dataclass(frozen=True)
class FederationScenario:
    settings: ModelSettings
    privacy: Privacy | None
    members: int = 5
    split: Split = "random"
    method: Method = "federated"


@dataclass(frozen=True, eq=False)
class SimulatedRun:
    models: list[MemberModel]
    prior: NoisedPrior | None = None

    def rankings(self, count: int = 20) -> dict[str, dict[str, float]]:
        return {person: best for model in self.models for person, best in model.rankings(count).items()}

    def rating_errors(self, test: CheckIns) -> dict[str, float]:
        """RMSE, MAE and MAPE over the ratings of known people and places; empty if there are none."""
        if test.ratings is None:
            return {}
        predicted = np.fmax.reduce([one.rate(test.people, test.places) for one in self.models])
        return rating_errors(predicted, test.ratings)


def rating_errors(predicted: Floats, given: Floats) -> dict[str, float]:
    known = ~np.isnan(predicted - given)
    errors, given = np.abs(predicted - given)[known], np.abs(given[known])
    if not given.any():
        return {}
    relative = errors[given > 0] / given[given > 0]
    return {
        "rmse": float(np.mean(errors**2) ** 0.5),
        "mae": float(errors.mean()),
        "mape": float(relative.mean()),
    }


def run_scenario(
    fields: Fields,
    check_ins: CheckIns,
    friends: Sequence[tuple[str, str]],
    scenario: FederationScenario,
    stars: Stars | None = None,
) -> SimulatedRun:
    """`alone` has each member train by itself, and `pooled` has one party train on everything."""
    stars, settings = stars or usual_scale(check_ins), scenario.settings
    if scenario.method != "federated":  # the baselines send nothing
        fields = replace(fields, withheld=np.zeros(len(fields), bool))
    parts = [check_ins] if scenario.method == "pooled" else divide(fields, check_ins, scenario)
    holdings = [MemberVisits.of(fields, part, friends, stars) for part in parts]
    if scenario.method != "federated":
        return SimulatedRun([alone(with_exact_totals(visits, settings, stars)) for visits in holdings])

    identities = {f"member {number}": Ed25519PrivateKey.generate() for number in range(len(holdings))}
    keys = {name: identity.public_key().public_bytes_raw() for name, identity in identities.items()}
    plan = Plan(1, secrets.token_hex(16), fields.fingerprint, keys, scenario.privacy, stars, settings)
    members = {
        name: FederationMember(plan, identity, visits, Journal(), exact=plan.privacy is None)
        for (name, identity), visits in zip(identities.items(), holdings, strict=True)
    }

    def ask(questions: Mapping[str, Question]) -> Iterator[Reply]:
        return (members[name].answer(question) for name, question in questions.items())

    prior = prior_of(plan, fields, coordinate(plan, ask, Journal()).tally)
    return SimulatedRun([member.model for member in members.values() if member.model], prior)


def divide(fields: Fields, check_ins: CheckIns, scenario: FederationScenario) -> list[CheckIns]:
    """Give each person, with all of their check-ins in the catalogue, to one member."""
    check_size(scenario.members)
    check_ins = select(check_ins, fields.rows(check_ins.places) >= 0)
    people = sorted(set(check_ins.people))
    person = lookup(people, check_ins.people)
    if len(people) < scenario.members:
        raise InputError(
            f"only {len(people)} people have check-ins in the catalogue, for {scenario.members} members"
        )
    if scenario.split == "geography":
        member = _by_geography(fields, person, fields.rows(check_ins.places), scenario.members)
    else:
        keys = entity_keys(f"{scenario.settings.seed}:{name}" for name in people)
        member = keys.argsort().argsort() % scenario.members
    return [select(check_ins, member[person] == number) for number in range(scenario.members)]


def _by_geography(fields: Fields, person: Ints, place: Ints, members: int) -> Ints:
    """Clusters of the centres of people's check-ins."""
    located = np.isin(place, fields.located)
    if not located.any():
        raise InputError("a split by geography needs a catalogue with positions")
    points = fields.points[place[located]]
    sums = np.tile(points.mean(axis=0) * 1e-6, (person.max() + 1, 1))
    np.add.at(sums, person[located], points)
    member, _ = bisect(sums / (np.bincount(person, located) + 1e-6)[:, None], members)
    if member.max() + 1 < members:
        raise InputError(f"the people live in too few spots to be split among {members} members")
    return member


def usual_scale(check_ins: CheckIns) -> Stars | None:
    """From the lowest to the highest rating, not counting those past Tukey's fences."""
    if check_ins.ratings is None:
        return None
    ratings = check_ins.ratings[~np.isnan(check_ins.ratings)]
    low, high = np.quantile(ratings, [0.25, 0.75]) if len(ratings) else (0, 0)
    if high > low:
        ratings = ratings[np.abs(ratings - (low + high) / 2) <= 2 * (high - low)]
    return Stars(float(ratings.min()), float(ratings.max())) if len(np.unique(ratings)) > 1 else None
