"""Circles for tests: a fast schedule, and tallies that were really summed."""

import dataclasses

import numpy as np
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from deckg import wire
from deckg.protocol import certificates, circle
from deckg.protocol.certificates import Revocations
from deckg.protocol.disclosures import Counts
from deckg.protocol.private_sum import Collector, Member, Step
from deckg.protocol.schedule import HOUR, Pace, Schedule
from deckg.protocol.tally import Attestation, Tally
from harness.folders import opened

# No deadline passes by itself, however slow the machine: steps close because everyone has answered.
PACE = Pace(0.05, 0.3, lease=HOUR, gather=HOUR, quiet=0.2, stragglers=HOUR, patience=HOUR, last_hope=HOUR)


def schedule(**changes):
    pace = dataclasses.replace(PACE, **changes)
    return Schedule(lan=pace, server=pace, lan_first=HOUR)


def public(key):
    return key.public_key().public_bytes_raw()


def held(device):
    """The counts that feed a device's crowd signals, by tally."""
    rows = opened(device).store.query("SELECT id, body FROM tally_counts")
    return {tally_id: wire.decode(body, Counts) for tally_id, body in rows}


def spent(device):
    return {
        place for (place,) in opened(device).store.query("SELECT place_id FROM spent WHERE kind = 'tally'")
    }


def ordinary_places(pack):
    return [pack.catalogue.ids[row] for row in np.flatnonzero(~pack.catalogue.withheld)]


def count_of(counts, pack, place):
    return int(counts.counts[counts.keys == pack.catalogue.keys[pack.catalogue.row(place)]].sum())


class LanRound:
    """Devices named d0, d1, ... of the city with `city_key`, who all visit `rows`. The first collects."""

    def __init__(self, city_key, pack, size=3, rows=(0,)):
        self.keys = [Ed25519PrivateKey.generate() for _ in range(size)]
        self.certificates = {
            public(key): certificates.for_device(city_key, public(key), f"d{i}")
            for i, key in enumerate(self.keys)
        }
        places = len(pack.catalogue)
        context = circle.circle_context(public(self.keys[0]), pack.version, places)
        members, collector = [Member(context, key) for key in self.keys], Collector(context)
        vector = np.bincount(rows, minlength=places)
        while (step := collector.step) is not Step.DONE:
            for member in members:
                collector.receive(
                    member.answer(step, collector.question(member.key), self.certificates, vector)
                )
            collector.advance()
        self.proof = collector.proof()
        self.counts = circle.counts_of(pack.catalogue.keys, collector.total(), size, size, trimmed=size)
        signers = tuple(self.certificates[key] for key in self.proof.signatures)
        self.attestation = Attestation(
            self.certificates[public(self.keys[0])], pack.version, self.proof, signers
        )
        self.tally = Tally.signed(self.keys[0], self.proof, self.counts, self.attestation)
        self.endorsed = self.tally.nameless(self.tally.endorse(city_key, Revocations()))
