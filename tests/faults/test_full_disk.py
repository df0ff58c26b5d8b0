import pytest

from harness.kills import trials

pytestmark = pytest.mark.skipif(bool(reason := trials.why_no_small_disk()), reason=reason or "")


def test_work_that_runs_out_of_room_keeps_every_promise(city, tmp_path):
    trials.run(city, tmp_path, "disk", dict.fromkeys(trials.WORK, 1))


def test_what_an_owner_meets_on_a_full_disk(city, tmp_path):
    trials.launch("harness.kills.disk_stories", [city.folder, tmp_path], tmp_path / "disk", small=True)
