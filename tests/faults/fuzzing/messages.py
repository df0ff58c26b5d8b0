"""Targets for what comes over the network. What is accepted is also put to use.

A target takes the city's build and a scratch folder, and gives true inputs and the function that reads one.
Where a signature would stop nearly every mutant, the mutant is signed again.
"""

import shutil
import zlib
from contextlib import suppress

import numpy as np
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from deckg import Device, wire
from deckg.errors import ProtocolError
from deckg.pack.format import unseal
from deckg.pack.subgraph import read_subgraph
from deckg.protocol import calls, certificates
from deckg.protocol.certificates import Revocations
from deckg.protocol.circle import CircleRequest, Turn
from deckg.protocol.disclosures import SLOTS, Counts, Gradient, SyncRequest
from deckg.protocol.link import Address, Link
from deckg.protocol.private_sum import Answer, Collector, Member, Step
from deckg.protocol.private_sum.messages import digest
from deckg.protocol.tally import Listing, Stock, Tally, abridged, restored, wish_for
from deckg.ranking.crowd import Crowd
from deckg.ranking.embeddings import Training, local_gradient, refine_taste
from deckg.ranking.indexed_pack import IndexedPack
from deckg_server.graph.neighbours import Evidence, Neighbourhood
from harness.circles import LanRound, public
from harness.refusals import damage
from tests.sdk.protocol.private_sum.rounds import CONTEXT, Round

KEY = Ed25519PrivateKey.from_private_bytes(bytes(32))
VISITED = np.arange(3)


def plain_messages(build, folder):
    true = [
        calls.Application("token", bytes(32), bytes(64)),
        calls.News(calls.Versions(1, 0), 1, bytes(16), 7),
        calls.Assignment(b"model", ("lusab-tirog",), ()),
        calls.Introduction(b"certificate", "a" * 52, bytes(64)),
        calls.Greeting(calls.Versions(1, 0), 80),
        CircleRequest(1, 32, b"advert", True, b"answer"),
        Turn(Step.SHARE, 3, b"question", (b"certificate",)),
        Stock((Listing(bytes(32), 32, True, 5),), (bytes(32),)),
    ]

    def read(data):
        for kind in map(type, true):
            with suppress(ProtocolError):
                message = wire.decode(data, kind)
                assert wire.decode(wire.encode(message), kind) == message

    return list(map(wire.encode, true)), read


def links(build, folder):
    def read(data):
        link = Link.parse(data.decode(errors="surrogateescape"))
        assert Link.parse(str(link)) == link

    true = [
        Link(Address(host, 8470), "a" * 52, "b" * 32) for host in ("guide.example", "10.0.0.1", "fe80::1")
    ]
    return [str(link).encode() for link in true], read


def device_certificates(build, folder):
    def read(data):
        with suppress(ProtocolError):
            certificates.public_key(data)
        assert certificates.identify(data, public(KEY)).certificate == true

    true = certificates.for_device(KEY, public(KEY), "lusab-tirog")
    return [true], read


def revocations(build, folder):
    def read(data):
        (offered := wire.decode(data, Revocations)).verify(public(KEY))
        assert offered in (true, Revocations())

    true = Revocations.signed(KEY, 5, ["lusab-tirog", "tirog-lusab"])
    return [wire.encode(true)], read


def syncs(build, folder):
    def read(data):
        neighbourhood = Neighbourhood(build.pack)
        for device, request in enumerate([true, wire.decode(data, SyncRequest)]):
            neighbourhood.observe(device, Evidence.of(build.pack, [request]))
        assert neighbourhood.neighbours(0).geographic == [1]

    true = SyncRequest.of(build.pack.version, 0, 1, build.pack.catalogue.keys[:SLOTS])
    return [wire.encode(true)], read


def tallies(build, folder):
    def read(data):
        tally = restored(wire.decode(data, Tally), keys)
        content = tally.id, tally.size, tally.counts
        signature = wire.sign(summed.keys[0], "tally", wire.encode(content))
        wire.encode(Tally(*content, signature, tally.attestation).verify(public(KEY), ()))
        crowd = Crowd.of(build.pack, [(tally.id, wire.decode(tally.counts, Counts))])
        assert np.isfinite(crowd.total).all()

    summed, keys = LanRound(KEY, build.pack, rows=range(20)), build.pack.catalogue.keys
    short = abridged(summed.tally, wish_for(summed.tally.id, keys), keys)
    return [wire.encode(summed.tally), wire.encode(short)], read


def sum_questions(build, folder):
    """Put to a member at each step."""
    round_, states, questions = Round(4), {}, []
    for step in (Step.SHARE, Step.MASK, Step.CONFIRM, Step.UNMASK):
        states[step] = round_.until(step).members[0].to_bytes()
        questions.append(round_.collector.question(round_.keys[0]))

    def read(data):
        for step, state in states.items():
            with suppress(ProtocolError):
                Member.from_bytes(state, round_.identities[0]).answer(
                    step, data, round_.keys, round_.vectors[0]
                )

    return questions, read


def sum_answers(build, folder):
    """Given to a collector that has everyone else's."""
    round_, states, answers = Round(3), {}, []
    for step in list(Step)[:-1]:
        round_.until(step)
        answers.append(round_.answer(0))
        for part in (1, 2):
            round_.collector.receive(round_.answer(part))
        states[step] = round_.collector.to_bytes()

    def read(data):
        answer = wire.decode(data, Answer)
        collector = Collector.from_bytes(states.get(answer.step, states[Step.UNMASK]))
        scope = round_.members[0].scope if answer.step else digest(CONTEXT)
        collector.receive(wire.encode(Answer.signed(round_.identities[0], scope, answer.step, answer.body)))
        collector.advance()
        collector.question(round_.keys[0])

    return answers, read


def gradients(build, folder):
    def read(data):
        taste = refine_taste(indexed, VISITED, None, [wire.decode(data, Gradient)], Training(steps=2))
        assert np.abs(taste.lifts).max(initial=0) < 1000

    indexed = IndexedPack(build.pack)
    return [wire.encode(local_gradient(indexed, VISITED + 1))], read


def subgraphs(build, folder):
    indexed = IndexedPack(build.pack)
    return [damage.subgraph(build.pack)], lambda data: refine_taste(
        indexed, VISITED, read_subgraph(data), (), Training()
    )


def packs(build, folder):
    def read(data):
        signed = damage.signed_pack(KEY, build.pack.version, zlib.compress(data, 0))
        unseal(signed).open()  # most mutants end here, and need no device
        (folder / "pack").write_bytes(signed)
        shutil.rmtree(folder / "home", ignore_errors=True)
        with Device(shutil.copytree(folder / "blank", folder / "home")) as device:
            device.install(folder / "pack")
            for pick in device.recommend(3):
                device.check_in(pick.place.id)
            device.refine()
            device.recommend(3, near=(60.2, 24.9))
            device.search("cafe")

    Device(folder / "blank").close()
    return [wire.encode(build.pack)], read


TARGETS = [
    *(plain_messages, links, device_certificates, revocations, syncs, tallies),
    *(sum_questions, sum_answers, gradients, subgraphs, packs),
]
