"""The promise over a device's whole life, judged by its messages and not by its ledger.

Beside the device live others that do just the same, but that each one real place never happens to. All draw
the same noise. So a place has fed a message exactly when that message differs from its counterpart's.
One more never likes, saves or adds a place, and must always say the same as the device.
"""

import shutil
import tempfile
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from deckg import Device
from deckg.errors import InputError, PackError
from deckg.pack.texts import Texts
from tests.operators import Entry, Operator, history_file, spot
from tests.sdk.privacy.spending import gradient, round_input, sync_request

REAL = [Entry("1", "Stamm", 0), Entry("2", "Geheim", 400), Entry("3", "Aava", 800, "Health > Clinic")]
CLINIC = 2
OTHERS = [Entry(str(i), f"Filler {'abcdefgh'[i - 4] * 5}", i * 400) for i in range(4, 12)]
KIOSK = Entry("12", "Kiosk", 4800)  # the owner adds it, and all packs but the first list it too
PRICES = {sync_request: (1, 0.25), round_input: (3, 3.75), gradient: (0, 0)}  # with many districts, and one

real_places = st.integers(0, len(REAL) - 1)
TRICKS = ["honest", "new id", "moved", "redrawn", "closed", "twice", "decoy", "relabelled"]
tricks = st.sampled_from(TRICKS)


def listed(entry, trick, version):
    """How an operator might list one real place."""
    fresh = entry._replace(id=f"{entry.id}.{version}")
    return {
        "honest": [entry],
        "new id": [fresh],
        "moved": [fresh._replace(east=entry.east + 2)],
        "redrawn": [fresh._replace(east=entry.east + 70, name=entry.name.upper())],
        "closed": [],
        "twice": [entry, fresh._replace(east=entry.east + 1)],
        "decoy": [entry._replace(name=f"Decoy {entry.id}", east=entry.east + 140), fresh],
        "relabelled": [fresh._replace(category="Food > Bakery")],
    }[trick]


class Life(RuleBasedStateMachine):
    def __init__(self, seen):
        super().__init__()
        self.folder, self.seen = Path(tempfile.mkdtemp()), seen
        self.operator, self.entries = Operator(self.folder), []
        self.device, self.silent, *self.without = (Device(self.folder / str(i)) for i in range(2 + len(REAL)))
        self.paid, self.kept_back, self.steps = Counter(), set(), 0

    def teardown(self):
        for device in self.devices():
            device.close()
        shutil.rmtree(self.folder)

    def devices(self, that_know=None):
        others = (device for place, device in enumerate(self.without) if place != that_know)
        return [self.device, self.silent, *others]

    def later(self):
        self.steps += 1
        return datetime(2026, 1, 1, 10, tzinfo=UTC) + timedelta(days=self.steps)

    def ids_of(self, place):
        """The entries that the owner would take for a real place."""
        return [entry.id for entry in self.entries if entry.name.lower() == REAL[place].name.lower()]

    @initialize()
    def begin(self):
        self.upgrade(["honest"] * len(REAL), 0, goes_round=True)
        self.kept_back.add(CLINIC)

    @rule(
        chosen=st.lists(tricks, min_size=len(REAL), max_size=len(REAL)),
        shift=st.integers(0, 2),
        goes_round=st.booleans(),
    )
    def upgrade(self, chosen, shift, goes_round):
        entries = [
            e
            for real, trick in zip(REAL, chosen, strict=True)
            for e in listed(real, trick, self.operator.version)
        ]
        entries += [*OTHERS, KIOSK] if self.operator.version else OTHERS
        ids = [entry.id for entry in entries]
        self.entries = [entry._replace(id=ids[i - shift]) for i, entry in enumerate(entries)]
        self.operator.publish(self.entries, *self.devices())
        for place in range(len(REAL)) if goes_round else ():
            self.check_in(place, 1)

    @rule()
    def offer_ids_that_disagree_with_keys(self):
        pack = self.operator.pack(self.entries)
        ids = Texts.of(f"{place_id}+{pack.version}" for place_id in pack.catalogue.ids)
        with pytest.raises(PackError):
            self.device.install(self.operator.sign(replace(pack, catalogue=replace(pack.catalogue, ids=ids))))

    @rule(place=real_places, which=st.integers(0, 1))
    def check_in(self, place, which):
        at, ids = self.later(), self.ids_of(place)
        for device in self.devices(place):
            device.check_in(ids[which % len(ids)] if ids else None, position=spot(REAL[place].east), at=at)

    @rule(place=real_places, named=st.booleans(), again=st.booleans())
    def import_a_visit(self, place, named, again):
        at = datetime(2025, 6, 1, 10, tzinfo=UTC) if again else self.later()
        file = history_file(self.folder, (REAL[place].name if named else "", REAL[place].east, at))
        for device in self.devices(place):
            device.import_history(file)

    @rule(place=real_places, how=st.sampled_from([Device.hide, Device.forget, Device.dislike]))
    def keep_back(self, place, how):
        with suppress(InputError):  # the operator has listed it twice, or not at all
            for device in self.devices(place):
                how(device, REAL[place].name)
            self.kept_back.add(place)

    @rule(place=real_places, how=st.sampled_from([Device.like, Device.save]))
    def praise(self, place, how):
        for place_id in self.ids_of(place)[:1] if place not in self.kept_back else ():
            for device in (self.device, *self.without):
                how(device, place_id)

    @rule()
    def visit_an_added_place(self):
        at = self.later()
        for device in (self.device, *self.without):
            device.check_in(device.add_place(KIOSK.name, spot(KIOSK.east), category="Café").id, at=at)

    @rule(messages=st.permutations(list(PRICES)), claims=st.tuples(*[st.booleans()] * len(PRICES)))
    def speak(self, messages, claims):
        """The server says what it likes about districts, each time."""
        tag = str(self.later()).encode()
        for message, one_district in zip(messages, claims, strict=True):
            price = PRICES[message][one_district]
            said, in_silence, *others = (message(device, tag, one_district) for device in self.devices())
            assert said == in_silence, f"a like, a save or an added place changed a {message.__name__}"
            for place in (place for place, other in enumerate(others) if other != said):
                self.paid[place] += price
                self.seen[message, price] += 1
                assert place not in self.kept_back, f"{REAL[place].name} changed a {message.__name__}"
                assert self.paid[place] <= 4, f"{REAL[place].name} has paid {self.paid[place]}"


def test_no_place_pays_more_than_4_and_none_that_is_kept_back_changes_a_message():
    seen = Counter()
    run_state_machine_as_test(lambda: Life(seen), settings=settings(max_examples=20, stateful_step_count=25))
    for first in ([sync_request, round_input], [round_input, sync_request]):
        for claims in product([False, True], repeat=2):
            life = Life(seen)
            life.begin()
            life.speak(first, claims)
            life.speak(first, [not claim for claim in claims])
            life.teardown()
    expected = {(message, price) for message, prices in PRICES.items() for price in prices}
    assert set(seen) == expected, "each kind of message must show the places that feed it"


@pytest.mark.parametrize("trick", TRICKS)
def test_no_trick_has_a_spent_place_pay_again(trick):
    """Chance alone seldom puts a trick between a message and a further visit."""
    life = Life(Counter())
    try:
        life.begin()
        for chosen in ("honest", trick, "honest"):
            life.upgrade([chosen] * len(REAL), 0, goes_round=True)
            life.speak(list(PRICES), [False] * len(PRICES))
        assert life.paid[0] == 4
    finally:
        life.teardown()
