from dataclasses import replace

import numpy as np
import pytest

from deckg_server.federation.inputs.fields import Fields
from deckg_server.federation.inputs.plan import Stars
from deckg_server.federation.inputs.visits import MemberVisits
from deckg_server.simulation.town import generate_residents, generate_town


@pytest.fixture(scope="package")
def village():
    return generate_town(200)


@pytest.fixture(scope="package")
def fields(village):
    return Fields.of(village)


@pytest.fixture(scope="package")
def check_ins(village, fields):
    """With times, and ratings from 1 to 5 that follow the place."""
    generated = generate_residents(village, people=60, visits=40)
    rng = np.random.default_rng(0)
    quality = rng.normal(3, 1, len(fields))[fields.rows(generated.places)]
    return replace(generated, ratings=rng.normal(quality, 0.5).round().clip(1, 5))


@pytest.fixture(scope="package")
def friends(check_ins):
    names = np.random.default_rng(0).choice(sorted(set(check_ins.people)), (500, 2))
    return [tuple(pair) for pair in names.tolist()]


@pytest.fixture(scope="package")
def visits(fields, check_ins, friends):
    return MemberVisits.of(fields, check_ins, friends, Stars(1, 5))
