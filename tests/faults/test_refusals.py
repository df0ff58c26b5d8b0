import sys

import pytest

from deckg.protocol.calls import Call
from harness.refusals import requests
from harness.refusals.rig import Record, Rig
from harness.refusals.scenes import SCENES


@pytest.mark.parametrize("scene", SCENES)
def test_bad_input_is_refused_and_changes_nothing(scene, city, tmp_path):
    with Rig(city, tmp_path, Record(), depth=1) as rig:
        SCENES[scene](rig)
    assert rig.record.counts


def test_every_call_is_tried():
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("deckg")]
    known = {value for module in modules for value in vars(module).values() if isinstance(value, Call)}
    assert known == {*requests.SERVER, *requests.DEVICE}
