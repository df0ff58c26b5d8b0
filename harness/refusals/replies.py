"""Bad replies, to every call that a device makes. After the lies it must still take the truth."""

import gzip
from contextlib import contextmanager, suppress
from dataclasses import replace

import msgspec
import numpy as np
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from deckg import wire
from deckg.errors import DecKGError
from deckg.fleet import membership
from deckg.pack.format import seal
from deckg.protocol import calls, certificates
from deckg.protocol.calls import (
    Application,
    Assignment,
    Empty,
    Enrolment,
    GradientReply,
    PairingStep,
    Versions,
)
from deckg.protocol.certificates import Revocations
from deckg.protocol.link import Link
from deckg.protocol.pairing import Handshake
from deckg.protocol.tally import GIVE_TALLY, TALLIES, TALLY, Stock
from deckg.store import learning
from harness.circles import LanRound, public
from harness.folders import gradient_of, opened
from harness.refusals import damage
from harness.refusals.impostor import BUSY, FalsePeer, FalseServer, Http
from harness.refusals.requests import forged_tallies
from harness.refusals.rig import Member, stored, unchanged

OFTEN = 0.02  # seconds
FLOOD = [bytes(1 << 20)] * 2000


def of_size(length):
    return "oversized", Http(Http.of(b"", length=length) + FLOOD[: (length >> 20) + 1])


def bad_replies(rig, call, true):
    yield from damage.malformed(true, call.reply_limit, rig.depth)
    yield of_size(call.reply_limit + 1)


def bad_http():
    ok = b"HTTP/1.1 200 OK\r\n"
    chunks = [b"Transfer-Encoding: chunked\r\n\r\nffffffff\r\n", *FLOOD]
    yield "oversized", Http([ok, b"\r\n", *FLOOD])
    yield "oversized", Http([ok, *chunks])
    yield "oversized", Http([ok, b"Content-Length: 1\r\n", *chunks])
    yield "oversized", Http([ok, *[b"Note: x\r\n" * 100_000] * 2000])
    yield "oversized", Http(Http.of(b"", 403, length=10**12) + FLOOD)
    yield "oversized", Http([b"HTTP/1.1 101 On\r\nConnection: upgrade\r\nUpgrade: tcp\r\n\r\n", *FLOOD])
    yield "swelling", Http.of(gzip.compress(bytes(3_000_000)), headers="Content-Encoding: gzip\r\n")
    yield "truncated", Http.of(b"\x80", length=100)
    yield "malformed", Http.of(b"", 307, headers="Location: /elsewhere\r\n")
    yield "malformed", Http([b"\x1b[2J\xff" * 100])


def lie_then_tell_the_truth(process, impostor, call, lies, truth, table):
    with unchanged(process.folder):
        impostor.tell(process, call, lies)
        before = stored(process.folder).get(table)
    impostor.answers[call] = truth
    process.until(lambda: stored(process.folder).get(table) != before, f"took a true {call.name}")


def updates(rig, process, impostor, more_packs=()):
    """What both the server and peers hand out."""
    held, device = impostor.versions, "device.db/"
    summed = LanRound(rig.key, rig.pack)
    stock = Stock((summed.tally.verify(public(rig.key), ()),))
    with unchanged(process.folder):
        impostor.tell(process, TALLIES, bad_replies(rig, TALLIES, stock))
    impostor.answers[TALLIES] = stock
    lies = [*bad_replies(rig, TALLY, summed.tally), *forged_tallies(rig, summed)]
    lie_then_tell_the_truth(process, impostor, TALLY, lies, summed.tally, device + "tallies")

    newer = Revocations.signed(rig.key, held.revocations + 2, ["lusab-tirog"])
    lies = [
        *bad_replies(rig, calls.REVOCATIONS, newer),
        *damage.tampered(newer, ["signature"], rig.depth),
        ("replayed", Revocations()),
    ]
    impostor.versions = Versions(held.pack, newer.version)
    lie_then_tell_the_truth(process, impostor, calls.REVOCATIONS, lies, newer, device + "revocations")

    lies = [*damage.forged_packs(rig.key, rig.pack, rig.depth), *more_packs]
    truth = seal(replace(rig.pack, version=held.pack + 1), rig.key)
    impostor.versions = Versions(held.pack + 1, newer.version)
    lie_then_tell_the_truth(process, impostor, calls.PACK, lies, truth, "city.pack")
    process.until_said("installed version")
    return summed


def from_a_peer(rig):
    outcast = rig.enrolled()
    rig.registry.revoke([outcast.name])
    device = rig.joined()
    device.set_minimum_circle(3)
    with FalsePeer(rig) as peer:
        true = peer.introduction(peer.member)
        lies = [
            *bad_replies(rig, calls.INTRODUCE, true),
            *bad_http(),
            *damage.tampered(true, ["signature"], rig.depth),
            ("stranger", peer.introduction(Member(Ed25519PrivateKey.generate()))),
            ("revoked", peer.introduction(outcast)),
        ]
        with FalsePeer(rig) as other:
            lies.append(("replayed", other.introduction(other.member)))
        peer.answers[calls.INTRODUCE] = BUSY
        with rig.online(device, f"--peer={peer.address}", f"--peer-interval={OFTEN}") as process:
            with unchanged(process.folder):
                peer.tell(process, calls.INTRODUCE, lies)
                assert not peer.heard[calls.GREET.path]
                greet, peer.answers[calls.INTRODUCE] = peer.answers[calls.GREET], peer.introduce
                peer.tell(process, calls.GREET, bad_replies(rig, calls.GREET, peer.versions))
                assert not process.said("found")
                peer.answers[calls.GREET] = greet
            updates(rig, process, peer, [of_size(16 << 20), of_size(17 << 20)])


def from_a_paired_peer(rig):
    device, code = rig.joined(), "123-456"
    own = membership.joined(opened(device)).certificate
    gradient = gradient_of(rig.joined())
    true = GradientReply(gradient)

    def pair():
        with suppress(DecKGError):
            device.pair(peer.member.name, code)

    def shake_hands(body):
        handshake = Handshake(code, own, peer.member.certificate, asking=False)
        return PairingStep(handshake.message, handshake.finish(wire.decode(body, PairingStep).message))

    def spoilt(**fields):
        return wire.encode({"gradient": vars(gradient) | fields})

    with (
        FalsePeer(rig) as peer,
        rig.online(
            device, f"--peer={peer.address}", "--peer-interval=0.2", f"--exchange-interval={OFTEN}"
        ) as process,
    ):
        with unchanged(process.folder):
            guess = PairingStep(Handshake("000-000", own, own, asking=False).message, bytes(32))
            peer.tell(process, calls.PAIR, [*bad_replies(rig, calls.PAIR, guess), ("tampered", guess)], pair)
            peer.answers[calls.PAIR] = shake_hands
            peer.tell(process, calls.CONFIRM, bad_replies(rig, calls.CONFIRM, Empty()), pair)
        peer.answers[calls.CONFIRM] = Empty()
        process.until(lambda: pair() or learning.pairings(opened(device).store), "paired")
        lies = [
            *bad_replies(rig, calls.GRADIENT, true),
            ("non-finite", spoilt(scales=gradient.scales * np.nan)),
            ("non-finite", spoilt(direction=gradient.direction + np.inf)),
            ("malformed", spoilt(direction=gradient.direction[1:])),
            ("replayed", spoilt(keys=gradient.keys[:1].repeat(len(gradient.keys)))),
        ]
        lie_then_tell_the_truth(process, peer, calls.GRADIENT, lies, true, "device.db/gradients")


@contextmanager
def served_by_an_impostor(rig, *flags):
    device = rig.joined()
    device.set_minimum_circle(3)
    with FalseServer(rig) as server:
        store, member = opened(device).store, membership.joined(opened(device))
        store.set("membership", msgspec.structs.replace(member, server=server.address))
        store.set("server", server.address)
        with rig.online(device, *flags) as process:
            yield server, process


def from_the_server(rig):
    with served_by_an_impostor(rig, f"--server-interval={OFTEN}") as (server, process):
        news = server.answers[calls.NEWS]
        with unchanged(process.folder):
            server.tell(process, calls.NEWS, bad_replies(rig, calls.NEWS, news(b"")))
        server.answers[calls.NEWS] = news
        packs = [of_size(calls.PACK.reply_limit + 1), *damage.signed_nonsense(rig.key, rig.pack)]
        tally = updates(rig, process, server, packs).tally
        server.answers[TALLIES] = Stock((), wanted=(tally.id,))
        with unchanged(process.folder):
            server.tell(process, GIVE_TALLY, bad_replies(rig, GIVE_TALLY, Empty()))


def to_a_sync(rig):
    true = Assignment(damage.subgraph(rig.pack), ("lusab-tirog",), ())
    lies = [
        *bad_replies(rig, calls.SYNC, true),
        *((kind, Assignment(model, (), ())) for kind, model in damage.bad_subgraphs(rig.pack)),
    ]
    with served_by_an_impostor(rig, f"--sync-interval={OFTEN}") as (server, process):
        server.tell(process, calls.SYNC, [])  # the first attempt stores the message that the others repeat
        lie_then_tell_the_truth(process, server, calls.SYNC, lies, true, "device.db/subgraph")


def to_joining(rig):
    """In this process: the replies are a few KiB at most."""
    device, root = rig.blank(), certificates.authority(rig.key)
    stranger = Ed25519PrivateKey.generate()

    def join():
        with suppress(DecKGError):
            device.join(str(msgspec.structs.replace(Link.parse(invite), address=server.address)))

    def certified_by(key):
        def answer(body):
            certificate = certificates.for_device(key, wire.decode(body, Application).key, "lusab-tirog")
            return Enrolment(certificate, bytes(32))

        return answer

    invite = rig.invite()
    with FalseServer(rig) as server:
        server.tell(rig.server, calls.AUTHORITY, [("tampered", root[:-1] + bytes([root[-1] ^ 1]))], join)
        assert not server.heard[calls.ENROL.path]
        server.answers[calls.AUTHORITY] = root
        others = Enrolment(Member(rig.key).certificate, bytes(32))
        lies = [
            *bad_replies(rig, calls.ENROL, others),
            ("replayed", others),
            ("stranger", certified_by(stranger)),
        ]
        server.tell(rig.server, calls.ENROL, lies, join)
    assert membership.membership(opened(device)) is None
    device.join(invite)
