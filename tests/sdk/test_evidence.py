import shutil
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from deckg import Device
from deckg.evidence import OwnerEvidence
from deckg.home import HomeFolder
from deckg.store import check_ins
from tests.operators import Entry, Operator, history_file, spot

STREET = [
    Entry("1", "Stamm", 0),
    Entry("2", "Krug", 400, "Food > Pub"),
    Entry("3", "Folio", 800, "Shop > Books"),
]
NOON = datetime(2026, 3, 3, 10, tzinfo=UTC)


def on_the_street(folder):
    device = Device(folder / "home")
    Operator(folder).publish(STREET, device)
    return device, HomeFolder(device.home)


def visits(evidence, home):
    found = evidence.visits(home.indexed(), home.store.revisions(), ())
    return np.array([found.places, found.times, found.offsets, found.lat, found.lon])


@settings(max_examples=15)
@example([("import", 0, 0), ("check in", 0, 5), ("undo", 0, 0), ("check in", 1, 9), ("check in", 2, 1)])
@given(
    st.lists(
        st.tuples(st.sampled_from(["check in", "import", "undo"]), st.integers(0, 2), st.integers(0, 40)),
        max_size=8,
    )
)
def test_a_history_that_was_read_step_by_step_equals_one_read_at_once(steps):
    device, home = on_the_street(folder := Path(tempfile.mkdtemp()))
    evidence = OwnerEvidence(home)
    for step, place, minutes in steps:
        entry, at = STREET[place], NOON + timedelta(minutes=minutes)
        if step == "check in":
            device.check_in(entry.id, at=at)
        elif step == "import":
            device.import_history(history_file(folder, (entry.name, entry.east, at)))
        elif device.history():
            device.undo()
        np.testing.assert_array_equal(visits(evidence, home), visits(OwnerEvidence(home), home))
    device.close()
    shutil.rmtree(folder)


def test_a_check_in_does_not_reread_the_history(tmp_path, monkeypatch):
    device, home = on_the_street(tmp_path)
    evidence = OwnerEvidence(home)
    device.check_in("1")
    visits(evidence, home)
    monkeypatch.delattr(check_ins, "timeline")
    device.check_in("2")
    assert visits(evidence, home)[0].tolist() == home.pack().catalogue.rows(["1", "2"]).tolist()


def test_opinions_and_the_kinds_of_places_elsewhere_reach_the_ranking(tmp_path):
    device, home = on_the_street(tmp_path)
    device.like("Stamm")
    device.dislike("Krug")
    device.add_place("Blue Kiosk", spot(200), category="cafe")
    device.dislike(device.add_place("Dusty Tomes", spot(300), category="Books").id)
    abroad = [
        ("Red Lion", "Pub"),
        ("Red Lion", "Pub"),
        ("Bean", "Coffee Shop"),
        ("Dr Who", "Dentist"),
        ("Ice Rink", "Skating"),
    ]
    rows = [(name, 900_000, NOON + timedelta(days=day), kind) for day, (name, kind) in enumerate(abroad)]
    device.import_history(history_file(tmp_path, *rows))

    said, catalogue = OwnerEvidence(home).said(home.indexed(), home.store.revisions()), home.pack().catalogue
    assert [[catalogue.ids[row] for row in rows] for rows in (said.liked, said.disliked)] == [["1"], ["2"]]
    assert sorted(map(catalogue.label_of, said.elsewhere)) == ["Food > Café", "Food > Café", "Food > Pub"]


def test_a_history_of_several_pages_is_read_whole_and_in_order(tmp_path, monkeypatch):
    device, home = on_the_street(tmp_path)
    hours = [3, 0, 4, 1, 2]
    for hour in hours:
        device.check_in("1", at=NOON + timedelta(hours=hour))
    monkeypatch.setattr(check_ins, "_PAGE", 2)
    times = visits(OwnerEvidence(home), home)[1]
    assert ((times - NOON.timestamp()) / 3600).tolist() == sorted(hours)
