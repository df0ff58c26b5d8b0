"""A collector on the LAN that lies to a real member, which must leave with nothing spent."""

import itertools

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from deckg import wire
from deckg.circles.lan import by_precedence
from deckg.fleet import membership
from deckg.protocol.circle import CIRCLE, CircleRequest, Turn, circle_context
from deckg.protocol.private_sum import Answer, Collector, Step
from deckg.protocol.private_sum import Member as Summand
from deckg.protocol.private_sum.messages import Delivery
from harness.circles import public
from harness.folders import opened
from harness.refusals import damage
from harness.refusals.impostor import FalsePeer
from harness.refusals.rig import Member, unchanged


class Plot:
    """One round of the device and `accomplices`, honest up to `step`, whose turn goes through `spoil`."""

    def __init__(self, accomplices, step=Step.SHARE, spoil=lambda turn: turn):
        self.accomplices, self.step, self.spoil = accomplices, step, spoil
        self.answered = []

    def start(self, context, device):
        self._collector, self._device = Collector(context), device
        self._summands = [Summand(context, member.key) for member in self.accomplices]

    def __call__(self, body):
        request, collector = wire.decode(body, CircleRequest), self._collector
        if request.answer:
            self.answered.append(wire.decode(request.answer, Answer).step)
        if not collector.answered(Step.ADVERTISE):
            collector.receive(request.advert)
            return Turn(Step.ADVERTISE)
        if collector.step < self.step and (request.answer or collector.step is Step.ADVERTISE):
            collector.receive(request.answer or request.advert)
            trusted = {public(self._device.key), *(summand.key for summand in self._summands)}
            for summand in self._summands:
                collector.receive(summand.answer(collector.step, collector.question(summand.key), trusted))
            collector.advance()
        roster = tuple(member.certificate for member in (self._device, *self.accomplices))
        turn = Turn(collector.step, len(roster), collector.question(public(self._device.key)), roster)
        return self.spoil(turn) if turn.step is self.step else turn


def asking(question, step=None):
    return lambda turn: Turn(step or turn.step, turn.members, question(turn.question), turn.certificates)


def withheld(question):
    delivery = wire.decode(question, Delivery)
    return wire.encode(Delivery(delivery.senders[:1], delivery.sealed))


def plots(rig, outcast):
    three = [Member(rig.key) for _ in range(3)]
    yield "shares altered", Plot(three, Step.MASK, asking(lambda question: question[:-16] + bytes(16)))
    yield "shares withheld", Plot(three, Step.MASK, asking(withheld))
    yield "a circle below the minimum", Plot(three[:2])
    yield "a stranger on the roster", Plot([*three, Member(Ed25519PrivateKey.generate())])
    yield "a revoked device on the roster", Plot([*three, outcast])
    yield "the input first", Plot(three, spoil=asking(bytes, Step.MASK))
    yield "the shares first", Plot(three, spoil=asking(bytes, Step.UNMASK))
    yield "half a roster", Plot(three, spoil=asking(lambda question: question[:300]))
    yield "a swelling roster", Plot(three, spoil=asking(lambda _: wire.encode([damage.swelling(200_000)])))


def on_a_lan(rig):
    outcast = rig.enrolled()
    rig.registry.revoke([outcast.name])
    for what, plot in itertools.islice(plots(rig, outcast), 2 * rig.depth):
        device = rig.joined()
        device.set_minimum_circle(4)
        device.approve_network("127.0.0.1")
        own = membership.joined(opened(device))
        with FalsePeer(rig) as liar, FalsePeer(rig) as second, FalsePeer(rig) as third:
            while by_precedence([own.name, liar.member.name], rig.pack.version)[0] == own.name:
                liar.member = Member(rig.key)
            plot.start(
                circle_context(
                    public(liar.member.key), rig.pack.version, len(rig.pack.catalogue), one_district=True
                ),
                own,
            )
            liar.answers[CIRCLE] = plot
            peers = [f"--peer={peer.address}" for peer in (liar, second, third)]
            with (
                unchanged(device.home, but=["device.db/places"]),
                rig.online(device, *peers, "--peer-interval=0.3") as process,
            ):
                process.until(lambda liar=liar: liar.heard[CIRCLE.path] > 1, "attended")
                with rig.record.timing("lying collector", what):
                    process.until_said(f"left the circle of {liar.member.name}")
        assert plot.answered == [Step.SHARE] * (plot.step is Step.MASK), what
