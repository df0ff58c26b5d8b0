"""How many of a person's places each attacker names."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from deckg.arrays import Floats, Ints, Mask, best
from deckg.errors import InputError
from deckg.protocol.disclosures import MIN_CIRCLE
from deckg.ranking.visits import Visits
from deckg_server.audit.clues import Background
from deckg_server.audit.inference import Attacker, AttackExamples
from deckg_server.audit.views import View, choose_insiders, paper_views, private_views
from deckg_server.city import Build
from deckg_server.evaluation.metrics import Estimate
from deckg_server.simulation.fleet import Fleet, generator
from deckg_server.simulation.methods import METHODS, Method

FEWEST_PLACES = 2  # of a target: one to know and one to find
FEWEST_TARGETS = 4


@dataclass(frozen=True)
class Finding:
    """The share of a person's places that the attacker gets right, naming as many as there are."""

    method: str
    attacker: str
    people: int
    stranger: Estimate  # it knows nothing of the person
    acquaintance: Estimate  # it knows half of their places, and names the rest


def audit_fleet(
    build: Build,
    people: Mapping[str, Visits],
    *,
    targets: int = 500,
    seed: int = 0,
    private: Method = METHODS["private"],
) -> Iterator[Finding]:
    """First what can be guessed without any message, then each attacker on `paper` and on `private`."""
    if len(people) < MIN_CIRCLE:
        raise InputError(
            f"an audit needs a circle of {MIN_CIRCLE} people, and the check-ins have {len(people)}"
        )
    fleet, rng = Fleet(build, people, private, seed), generator(seed, "audit")
    insiders = choose_insiders(fleet, rng)
    outsiders = rng.permutation(np.setdiff1d(np.arange(len(people)), insiders)).tolist()
    chosen = [device for device in outsiders if len(fleet.eligible[device]) >= FEWEST_PLACES][:targets]
    if len(chosen) < FEWEST_TARGETS:
        raise InputError(
            f"an audit needs {FEWEST_TARGETS} people with {FEWEST_PLACES} places or more to aim at"
        )
    background = Background(build.pack, [fleet.eligible[device] for device in insiders])
    places = {device: rng.permutation(fleet.eligible[device]) for device in chosen}
    for view in [
        View("none", "no messages", lambda device: []),
        *paper_views(Fleet(build, people, METHODS["paper"], seed), background),
        *private_views(fleet, background, insiders, rng),
    ]:
        shares = (recovered(view, background, places, known, seed) for known in (0.0, 0.5))
        yield Finding(view.method, view.attacker, len(chosen), *map(Estimate.of, shares))


def recovered(view: View, background: Background, places: dict[int, Ints], known: float, seed: int) -> Floats:
    """Each half of the targets is attacked with what the other half taught."""
    public, rng = background.public(), generator(seed, "examples")

    def case(device: int) -> tuple[Floats, Ints, Mask]:
        given, truth = np.split(places[device], [int(known * len(places[device]))])
        clues = public + view.clues(device) + (background.around(given) if known else [])
        options = ~background.pack.catalogue.withheld & (background.counted(given) == 0)
        return np.arcsinh(np.array(clues, np.float32)).T, truth, options

    shares, devices = [], list(places)
    for taught, attacked in ((devices[::2], devices[1::2]), (devices[1::2], devices[::2])):
        attacker = Attacker([AttackExamples.of(*case(device), rng) for device in taught], seed)
        for clues, truth, options in map(case, attacked):
            named = best(np.where(options, attacker.odds(clues), -np.inf), len(truth))
            shares.append(np.isin(named, truth).sum() / len(truth))
    return np.array(shares)
