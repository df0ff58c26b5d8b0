import numpy as np
from scipy import stats

from deckg import wire
from deckg.protocol import circle
from deckg.protocol.noise import Budget, keyed_generator
from deckg.protocol.private_sum import Step, run_sum
from deckg_server.simulation.tallies import unmasked_tally

VISITS = [np.arange(member, 40 + member) for member in range(9)]


def generators(count):
    return [keyed_generator(bytes([member]) * 32) for member in range(count)]


def test_skipping_the_masks_changes_nothing(pack):
    places = len(pack.catalogue)
    inputs = [
        np.bincount(rows, minlength=places) + circle.noise(places, 9, rng)
        for rows, rng in zip(VISITS, generators(9), strict=True)
    ]
    total = run_sum(circle.circle_context(b"", 1, places), inputs, {7: Step.SHARE, 8: Step.MASK})
    unmasked = unmasked_tally(pack, VISITS[:7], 9, Budget(), generators(7))
    assert wire.encode(unmasked) == wire.encode(circle.counts_of(pack.catalogue.keys, total, 9, 7))


def test_noise_drawn_in_one_go_follows_the_same_law(pack):
    def histogram(rng):
        tallies = [unmasked_tally(pack, [np.zeros(0, int)] * 7, 9, Budget(), rng) for _ in range(200)]
        seen = np.bincount(np.minimum(np.concatenate([tally.counts for tally in tallies]), 3))
        return [200 * len(pack.catalogue) - seen.sum(), *seen[1:]]

    assert (
        stats.chi2_contingency([histogram(generators(7)), histogram(np.random.default_rng(0))]).pvalue > 1e-3
    )
