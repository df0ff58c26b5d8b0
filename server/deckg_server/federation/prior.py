"""A federation's public result, which `deckg-server build --prior` puts into a pack."""

from itertools import compress
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from deckg.arrays import Floats
from deckg.errors import PrivacyError
from deckg_server.federation.folders.documents import read_document, write_document
from deckg_server.federation.inputs.fields import PlaceMap
from deckg_server.federation.inputs.plan import Plan, Privacy
from deckg_server.federation.sums.accounting import Noise
from deckg_server.federation.tally.totals import public_visitors


class NoisedPrior(Struct, frozen=True):
    format: Literal[1]
    privacy: Privacy | None
    visitors: dict[str, Annotated[float, Meta(gt=-1e12, lt=1e12)]]  # for each place id, with noise


def prior_of(plan: Plan, fields: PlaceMap, tally: Floats | None) -> NoisedPrior | None:
    """None for a run with exact totals. It names no withheld place, whatever a member put in."""
    if plan.privacy is None or tally is None:
        return None
    noise = Noise(plan.privacy.epsilon, len(plan.members))
    visitors = public_visitors(fields, tally, plan.stars is not None, noise)
    counts = zip(fields.ids, visitors.round(3).tolist(), strict=True)
    return NoisedPrior(1, plan.privacy, dict(compress(counts, ~fields.withheld)))


def write_prior(prior: NoisedPrior, path: Path) -> None:
    write_document(path, _noised(prior, path))


def read_prior(path: Path) -> dict[str, float]:
    """The noised number of visitors of each place id."""
    return _noised(read_document(path, NoisedPrior), path).visitors


def _noised(prior: NoisedPrior, path: Path) -> NoisedPrior:
    # Estimates from a noised tally have fractions, so whole numbers throughout are plain counts.
    if prior.privacy is None or all(count % 1 == 0 for count in prior.visitors.values()):
        raise PrivacyError(f"{path} holds exact totals, and only a noised result may go into a pack")
    return prior
