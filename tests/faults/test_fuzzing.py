import random
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deckg.errors import DecKGError
from tests.faults.fuzzing import files, messages
from tests.faults.fuzzing.mutation import mutated

SLOW = (messages.packs, files.catalogue_parquet, files.catalogue_osm, files.times, files.history_workbook)


@pytest.mark.parametrize("target", messages.TARGETS + files.TARGETS, ids=lambda target: target.__name__)
def test_only_our_own_errors_come_out(target, built, tmp_path):
    true, read = target(built, tmp_path)
    for data in true:
        read(data)

    @settings(max_examples=40 if target in SLOW else 200)
    @given(st.sampled_from(true), st.lists(st.integers(0, 2**32), min_size=1, max_size=3))
    def mutants_are_read_or_refused(data, seeds):
        for seed in seeds:
            data = mutated(data, random.Random(seed))
        with suppress(DecKGError):
            read(data)

    mutants_are_read_or_refused()
