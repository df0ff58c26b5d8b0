"""Who sees which of a fleet's messages."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from deckg.arrays import Floats, Ints
from deckg.protocol.private_sum import colluders, threshold
from deckg_server.audit.clues import Background, Clues
from deckg_server.simulation.fleet import Fleet
from deckg_server.simulation.tallies import unmasked_tally


@dataclass(frozen=True)
class View:
    method: str
    attacker: str
    clues: Callable[[int], Clues]  # about one device, from messages alone


def choose_insiders(fleet: Fleet, rng: np.random.Generator) -> Ints:
    """As many of each circle as the promise allows."""
    chosen = [rng.permutation(members)[: colluders(len(members))] for members in fleet.groups.values()]
    return np.sort(np.concatenate(chosen))


def paper_views(fleet: Fleet, background: Background) -> list[View]:
    decoys = [evidence.decoys for evidence in fleet.evidence]
    everyone = background.counted(np.concatenate(decoys))

    def others(device: int) -> Clues:
        return background.totals(everyone - background.counted(decoys[device]), len(decoys))

    def server(device: int) -> Clues:
        return others(device) + background.sync(fleet.evidence[device], fleet.method.literal_epsilon)

    return [
        View("paper", "other people's messages only", others),
        View("paper", "curious server", server),
        View("paper", "curious neighbour", lambda device: background.gradient(fleet.gradients[device])),
    ]


def private_views(
    fleet: Fleet, background: Background, insiders: Ints, rng: np.random.Generator
) -> list[View]:
    """Everyone knows who is in which circle, and takes the insiders' places out of its tally."""

    def places_of(devices: Ints) -> list[Ints]:
        return [fleet.contributions[device] for device in devices]

    everyone = np.zeros(background.size, np.float32)
    circles: dict[int, tuple[Floats, int]] = {}
    narrowed: dict[int, tuple[Floats, int]] = {}
    for tag, members in fleet.groups.items():
        inside, honest = np.intersect1d(members, insiders), np.setdiff1d(members, insiders)
        counts = background.spread(fleet.tallies[tag]) - background.counted(np.concatenate(places_of(inside)))
        everyone += (counts := np.maximum(counts, 0))
        circles |= dict.fromkeys(honest.tolist(), (counts, len(honest)))
        # A lying server says that all the members it can spare have dropped out, and its insiders add no
        # noise. That leaves only the least noise that the promise needs. In a real round it must pick its
        # victims; here each gets a turn.
        fewest, order = threshold(len(members)) - len(inside), rng.permutation(honest)
        for start in range(0, len(order), fewest):
            kept = np.roll(order, -start)[:fewest]
            tally = unmasked_tally(fleet.pack, places_of(kept), len(members), fleet.budget, rng, trimmed=0)
            narrowed |= dict.fromkeys(kept.tolist(), (background.spread(tally), fewest))

    def others(device: int) -> Clues:
        counts = np.maximum(everyone - background.counted(fleet.contributions[device]), 0)
        return background.totals(counts, len(circles))

    def neighbour(device: int) -> Clues:
        return background.totals(everyone, len(circles)) + background.totals(*circles[device])

    def sync(device: int) -> Clues:
        return background.sync(fleet.evidence[device], fleet.method.literal_epsilon)

    return [
        View("private", "other people's messages only", others),
        View("private", "curious server", lambda device: neighbour(device) + sync(device)),
        View("private", "curious neighbour", neighbour),
        View(
            "private",
            "lying server with a third of the circle",
            lambda device: others(device) + background.totals(*narrowed[device]) + sync(device),
        ),
    ]
