"""Bad requests, for every call that a server or a device answers."""

import gzip
import itertools
import random
from dataclasses import replace

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from deckg import wire
from deckg.fleet import membership, presence
from deckg.pack.format import seal
from deckg.protocol import calls
from deckg.protocol.calls import Empty, GradientRequest, Greeting, PairingStep, TaggedSync, Versions
from deckg.protocol.certificates import Revocations
from deckg.protocol.circle import CIRCLE, CircleRequest, circle_context
from deckg.protocol.disclosures import SLOTS, SyncRequest
from deckg.protocol.private_sum import Member as Summand
from deckg.protocol.tally import GIVE_TALLY, TALLIES, TALLY, Offer, Wish
from harness.circles import LanRound, public
from harness.folders import opened
from harness.refusals import damage
from harness.refusals.calling import HUNG_UP, STRANGER, head, request, send
from harness.refusals.rig import Member, unchanged

OPEN = [calls.AUTHORITY, calls.ENROL]
BOTH = [calls.PACK, calls.REVOCATIONS, CIRCLE, TALLIES, TALLY]
SERVER = [*OPEN, *BOTH, calls.NEWS, calls.SYNC, GIVE_TALLY, calls.GIVE_PACK]
OWNER = [presence.LIVE_PEERS, presence.OFFER, presence.OFFER_STATE, presence.WITHDRAW, presence.ACCEPT]
DEVICE = [*OWNER, *BOTH, calls.INTRODUCE, calls.GREET, calls.PAIR, calls.CONFIRM, calls.GRADIENT]


def examples(rig):
    """A well-formed request of each type."""
    keys = rig.pack.catalogue.keys
    messages = [
        Empty(),
        calls.NewsRequest(1),
        rig.application(Ed25519PrivateKey.generate(), rig.invite()),
        Revocations.signed(rig.key, 2**62, ["lusab-tirog"]),
        TaggedSync(bytes(16), SyncRequest.of(rig.pack.version, 0, 1, keys[:SLOTS])),
        sign_up(rig, Member(rig.key), public(rig.key)),
        b"no pack",
        Offer(),
        Wish(bytes(32)),
        LanRound(rig.key, rig.pack).tally,
        Greeting(Versions(1, 0), 1),
        PairingStep(b"A" * 33, bytes(32)),
        GradientRequest(bytes(32), ""),
        presence.PairingOffer("lusab-tirog", "123-456"),
    ]
    return {type(message): message for message in messages}


def sign_up(rig, member, collector):
    context = circle_context(collector, rig.pack.version, len(rig.pack.catalogue))
    return CircleRequest(rig.pack.version, 3, Summand(context, member.key).advertise(), True)


class Siege:
    """Sends as each of `members` in turn, so that the rate limit does none of the refusing."""

    def __init__(self, rig, process, members):
        self._rig, self._process, self._members = rig, process, itertools.cycle(members)
        self.examples = examples(rig)

    def expect(self, status, kind, call, body=None, *, by=None, raw=None, saying=""):
        """`body` is bytes or a message, and by default the call's example."""
        body = self.examples[call.request] if body is None else body
        data = raw or request(call, body if isinstance(body, bytes) else wire.encode(body))
        context, what = by or next(self._members).context, f"{call.name} to {self._process.program}"
        with self._rig.record.timing(kind, what):
            got, reason = send(self._process, context, data)
        allowed = status if isinstance(status, set) else {status}
        assert got in allowed and saying.encode() in reason, f"{kind} {what}: {got} {reason[:200]}"

    def malformed(self, answered):
        for call in answered:
            example, limit = self.examples[call.request], call.request_limit
            for kind, body in damage.malformed(example, limit, self._rig.depth):
                self.expect(400, kind, call, body)
            self.expect(413, "oversized", call, raw=head(call, limit + 1))
            self.expect(413, "oversized", call, raw=head(call, None, "Transfer-Encoding: chunked"))

    def bad_http(self, call):
        self.expect(413, "oversized", call, raw=head(call, 10**18))
        bomb = gzip.compress(bytes(3_000_000))
        self.expect(400, "swelling", call, raw=request(call, bomb, "Content-Encoding: gzip"))
        for kind, data in [
            ("oversized", head(call, 0, "Note: " + "x" * 1_000_000)),
            ("oversized", head(call, 0, *(f"Note-{n}: x" for n in range(10_000)))),
            ("malformed", head(call, -1)),
            ("malformed", head(call, 1, "Content-Length: 2")),
            ("malformed", head(call, 1, "Transfer-Encoding: chunked")),
            ("malformed", random.Random(0).randbytes(5000)),
        ]:
            self.expect({400, HUNG_UP}, kind, call, raw=data)

    def outsiders(self, answered, revoked, stranger_gets):
        foreigner = Member(Ed25519PrivateKey.generate())
        for call in answered:
            self.expect(stranger_gets, "stranger", call, by=STRANGER)
            self.expect(HUNG_UP, "stranger", call, by=foreigner.context)
            self.expect(403, "revoked", call, by=revoked.context, saying="revoked")

    def forged_lists(self):
        true = self.examples[Revocations]
        for kind, body in [
            *damage.tampered(true, ["signature"], self._rig.depth),
            ("tampered", damage.changed(true, ["names"], ["lusab-tiroh"])),
            ("tampered", damage.changed(true, ["version"], true.version + 1)),
            ("stranger", Revocations.signed(Ed25519PrivateKey.generate(), true.version, true.names)),
            ("swelling", damage.changed(true, ["names"], ["ab"] * 500_000)),
        ]:
            self.expect(400, kind, calls.REVOCATIONS, body)

    def forged_sign_ups(self, member, collector):
        true = sign_up(self._rig, member, collector)
        for kind, body in [
            *damage.tampered(true, ["advert"], self._rig.depth),
            ("replayed", sign_up(self._rig, Member(self._rig.key), collector)),
            ("replayed", sign_up(self._rig, member, bytes(32))),
        ]:
            self.expect(400, kind, CIRCLE, body, by=member.context)

    def greed(self, member):
        pack = request(calls.PACK, wire.encode(Empty()))
        with self._rig.record.timing("too frequent", f"pack to {self._process.program}, until refused"):
            assert any(send(self._process, member.context, pack)[0] == 429 for _ in range(100))


def at_the_server(rig):
    server, depth = rig.server, rig.depth
    member, greedy, outcast, *others = (rig.enrolled() for _ in range(6 + depth))
    siege = Siege(rig, server, others)
    application, tally = siege.examples[calls.Application], siege.examples[GIVE_TALLY.request]

    used, withdrawn, expired = rig.invite(), rig.invite(), rig.registry.invite(days=1e-9)
    first, late = Ed25519PrivateKey.generate(), Ed25519PrivateKey.generate()
    rig.registry.withdraw(withdrawn)
    rig.registry.revoke([outcast.name])
    comeback = rig.application(outcast.key, rig.invite())
    once = [
        (calls.ENROL, rig.application(first, used)),
        (calls.SYNC, siege.examples[TaggedSync]),
        (GIVE_TALLY, tally),
    ]
    for call, body in once:
        assert send(server, member.context, request(call, wire.encode(body)))[0] == 200

    with unchanged(server.folder):
        siege.outsiders([call for call in SERVER if call not in OPEN], outcast, stranger_gets=403)
        siege.malformed([call for call in SERVER if call is not calls.GIVE_PACK])
        newer = replace(rig.pack, version=rig.pack.version + 1)
        for kind, body in [
            ("malformed", b"no pack"),
            ("truncated", seal(newer, rig.key)[:-9]),
            ("stranger", seal(newer, Ed25519PrivateKey.generate())),
        ]:
            siege.expect(409, kind, calls.GIVE_PACK, body)
        siege.expect(413, "oversized", calls.GIVE_PACK, raw=head(calls.GIVE_PACK, 64 << 20))
        siege.bad_http(calls.ENROL)
        siege.forged_lists()
        siege.forged_sign_ups(member, public(rig.key))
        siege.greed(greedy)
        for link, cause in [(used, "used up"), (withdrawn, "unknown"), (expired, "expired")]:
            siege.expect(400, "spent invite", calls.ENROL, rig.application(late, link), saying=cause)
        siege.expect(400, "revoked", calls.ENROL, comeback, saying="revoked")
        for kind, body in damage.tampered(application, ["key", "signature"], depth):
            siege.expect(400, kind, calls.ENROL, body)
        for kind, body in forged_tallies(rig, LanRound(rig.key, rig.pack)):
            siege.expect(400, kind, GIVE_TALLY, body)
        for call, body in [*once, (calls.REVOCATIONS, Revocations())]:  # answered, and not counted again
            siege.expect(200, "replayed", call, body, by=member.context)
    assert rig.joined().sync().count == 1


def forged_tallies(rig, true):
    """(kind, body) for a `LanRound`."""

    def resigned(counts):
        content = true.tally.id, true.tally.size, counts
        signature = wire.sign(true.keys[0], "tally", wire.encode(content))
        return wire.encode(GIVE_TALLY.request(*content, signature, true.attestation))

    counts, room = true.counts, GIVE_TALLY.request_limit - len(wire.encode(true.tally))
    yield from damage.tampered(true.tally, ["id", "counts", "signature"], rig.depth)
    yield "stranger", wire.encode(LanRound(Ed25519PrivateKey.generate(), rig.pack).tally)
    yield "replayed", damage.changed(true.tally, ["witnesses"], LanRound(rig.key, rig.pack).attestation)
    yield "non-finite", resigned(damage.changed(counts, ["variance"], float("nan")))
    yield "swelling", resigned(damage.changed(counts, ["keys"], damage.swelling(room)))
    yield "lying collector", resigned(damage.changed(counts, ["counts"], counts.counts * 100))
    yield "lying collector", resigned(wire.encode(replace(counts, variance=0.0)))
    yield "lying collector", damage.changed(true.tally, ["witnesses"], None)


def at_a_device(rig):
    outcast = rig.enrolled()
    rig.registry.revoke([outcast.name])
    device = rig.joined()
    device.approve_network("127.0.0.1")
    member, greedy, *others = (Member(rig.key) for _ in range(5 + rig.depth))
    with rig.online(device) as process:
        siege, own_key = Siege(rig, process, others), public(membership.joined(opened(device)).key)
        hello = request(CIRCLE, wire.encode(sign_up(rig, outcast, own_key)))
        process.until(lambda: send(process, member.context, hello)[0] == 400, "began to collect")
        with unchanged(process.folder):
            siege.outsiders(DEVICE, outcast, stranger_gets=HUNG_UP)
            siege.malformed(DEVICE)
            siege.bad_http(calls.GREET)
            siege.forged_lists()
            siege.forged_sign_ups(member, own_key)
            siege.greed(greedy)
            for call in (*OWNER, calls.PAIR, calls.CONFIRM, calls.GRADIENT):
                siege.expect(403, "not invited", call)
            siege.expect(200, "replayed", calls.REVOCATIONS, Revocations.signed(rig.key, 1, [member.name]))
        assert_serves(rig, process, member)


def assert_serves(rig, process, member):
    reply = send(process, member.context, request(calls.PACK, wire.encode(Empty())))
    assert reply == (200, rig.city.pack_bytes())
