"""Bytes that a device sends and receives, found by encoding the fleet's messages as they would travel."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from deckg import wire
from deckg.pack.format import Pack, seal
from deckg.privacy import mechanisms
from deckg.protocol import certificates
from deckg.protocol.calls import Assignment, GradientReply, TaggedSync
from deckg.protocol.circle import CircleRequest, Turn, circle_context
from deckg.protocol.private_sum import Collector, Member, Step
from deckg.protocol.tally import Attestation, Tally
from deckg_server.simulation.fleet import Fleet, generator


@dataclass(frozen=True)
class Traffic:
    """A device's mean bytes in one round."""

    sync_sent: float
    sync_received: float
    exchange_sent: float
    exchange_received: float


def pack_bytes(pack: Pack) -> int:
    return len(seal(pack, Ed25519PrivateKey.generate()))


def measure_traffic(fleet: Fleet, devices: list[int]) -> Traffic:
    sent, received = np.mean([_sync(fleet, device) for device in devices], axis=0).tolist()
    return Traffic(sent, received, *(_tallies(fleet) if fleet.tallies else _gradients(fleet, devices)))


def _sync(fleet: Fleet, device: int) -> tuple[int, int]:
    if fleet.method.decoys == "literal":  # no real device sends these, so they go as bare keys
        request: object = fleet.pack.catalogue.keys[fleet.evidence[device].decoys]
    else:
        places, budget = fleet.eligible[device], fleet.budget
        request = TaggedSync(bytes(16), mechanisms.sync_request(fleet.pack, places, 1, budget, generator(0)))
    neighbours = fleet.neighbourhood.neighbours(device)
    names = (
        tuple(certificates.random_name() for _ in some)
        for some in (neighbours.geographic, neighbours.semantic)
    )
    return _size(request), _size(Assignment(fleet.subgraph(device), *names))


def _gradients(fleet: Fleet, devices: list[int]) -> tuple[float, float]:
    """Whatever one device receives another has sent, so the two means are the same."""
    totals = [sum(_size(GradientReply(fleet.gradients[p])) for p in fleet.paired(d)) for d in devices]
    return float(np.mean(totals)), float(np.mean(totals))


def _tallies(fleet: Fleet) -> tuple[float, float]:
    """A member of the largest circle, which then fetches every tally."""
    size = max(counts.members for counts in fleet.tallies.values())
    sent, received, attestation = _private_sum(size, len(fleet.pack.catalogue))
    key, shown = Ed25519PrivateKey.generate(), None if fleet.method.assigned else attestation
    tallies = (Tally.signed(key, attestation.proof, counts, shown) for counts in fleet.tallies.values())
    return sent, received + sum(map(_size, tallies))


@cache
def _private_sum(size: int, places: int) -> tuple[float, float, Attestation]:
    """Run one, masks and all. A masked input has the same length whatever is in it."""
    city = Ed25519PrivateKey.generate()
    context = circle_context(city.public_key().public_bytes_raw(), 1, places)
    members = [Member(context, Ed25519PrivateKey.generate()) for _ in range(size)]
    roster = {m.key: certificates.for_device(city, m.key, certificates.random_name()) for m in members}
    collector, sent, received = Collector(context), 0, 0
    while (step := collector.step) is not Step.DONE:
        for member in members:
            question = collector.question(member.key)
            answer = member.answer(step, question, roster, np.zeros(places, np.int64))
            collector.receive(answer)
            received += _size(
                Turn(step, size, question, tuple(roster.values()) if step is Step.SHARE else ())
            )
            sent += _size(
                CircleRequest(1, size, member.advertise(), False, answer if step > Step.ADVERTISE else None)
            )
        collector.advance()
    proof = collector.proof()
    signers = tuple(roster[key] for key in proof.signatures)
    return sent / size, received / size, Attestation(signers[0], 1, proof, signers)


def _size(message: object) -> int:
    return len(wire.encode(message))
