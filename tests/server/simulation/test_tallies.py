import numpy as np
import pytest
from scipy import stats

from deckg.protocol import circle
from deckg.protocol.disclosures import WHOLE_CITY
from deckg.protocol.noise import Budget, noise_variance
from deckg.protocol.private_sum import Step, colluders, run_sum, threshold
from deckg_server.simulation.tallies import unmasked_tally

VISITS = [np.arange(member, 40 + member) for member in range(9)]


def test_the_masks_cancel(pack):
    inputs = [np.bincount(rows, minlength=len(pack.catalogue)) for rows in VISITS]
    total = run_sum(circle.circle_context(b"", 1, len(inputs[0])), inputs, {7: Step.SHARE, 8: Step.MASK})
    assert total.tolist() == sum(inputs[:7]).tolist()


def test_the_fewest_honest_members_make_one_dose(pack):
    honest = VISITS[: threshold(9) - colluders(9)]
    tally = unmasked_tally(pack, honest, 9, Budget(), np.random.default_rng(0), trimmed=0)
    assert tally.variance == pytest.approx(noise_variance(3, 1))


@pytest.mark.parametrize(("trimmed", "one_district"), [(0, False), (6, False), (8, True)])
def test_noise_drawn_in_one_go_follows_the_law_of_real_members(pack, trimmed, one_district):
    rng, keys = np.random.default_rng(0), pack.catalogue.keys
    budget = Budget().without_vote() if one_district else Budget()

    def real():
        total = np.bincount(np.concatenate(VISITS[:8]), minlength=len(keys))
        for member in range(8):
            noise = circle.noise(len(keys), 9, circle.EPSILONS[one_district], rng)
            total += noise.total(len(keys))
            if member < trimmed:
                circle.Surplus.of(noise, len(keys), 9, 8).take_from(total)
        return circle.counts_of(keys, total, 9, 8, trimmed, one_district)

    def simulated():
        district = WHOLE_CITY if one_district else None
        return unmasked_tally(pack, VISITS[:8], 9, budget, rng, trimmed=trimmed, district=district)

    def histogram(tally):
        seen = np.bincount(np.minimum(np.concatenate([tally().counts for _ in range(200)]), 3))
        return [200 * len(keys) - seen.sum(), *seen[1:]]

    assert real().variance == simulated().variance
    assert stats.chi2_contingency([histogram(real), histogram(simulated)]).pvalue > 1e-3
