import threading

import numpy as np
import pytest

from deckg import wire
from deckg.errors import InputError, NetworkError, NotReadyError
from deckg.fleet import membership
from deckg.learner import Learner
from deckg.net.dialler import RefusedError
from deckg.protocol import calls
from deckg.protocol.calls import GradientReply, GradientRequest, PairingStep
from deckg.protocol.disclosures import GRADIENT_REPLY_BYTES, Gradient
from deckg.protocol.link import fingerprint
from deckg.protocol.pairing import ATTEMPTS, Handshake
from deckg.store import learning
from harness.folders import gradient_of, opened
from harness.networking import call_peer, live, name, quick, until


@pytest.fixture
async def couple(fleet, pack):
    ordinary = [pack.catalogue.ids[row] for row in np.flatnonzero(~pack.catalogue.withheld)]
    a, b = fleet.device(*ordinary[:5]), fleet.device(*ordinary[3:9])
    async with a.online(quick(server_interval=0.3)) as address, b.online(quick(address)):
        await until(lambda: live(a) and live(b))
        yield a, b


def gradients(device):
    return {
        peer: wire.decode(body, Gradient)
        for peer, body in opened(device).store.query("SELECT * FROM gradients")
    }


def learned(device):
    device.refine()
    return opened(device).store.query("SELECT body FROM learned")


async def pair(a, b):
    offer = a.offer_pairing()
    b.pair(offer.name.upper(), offer.code.replace("-", " "))
    assert a.wait_for_pairing() == name(b)
    await until(lambda: gradients(a) and gradients(b))


def other_code(code):
    return code[:-1] + str((int(code[-1]) + 1) % 10)


async def test_paired_devices_exchange_and_unpairing_undoes_it(couple, pack):
    a, b = couple
    alone = learned(a), learned(b)
    await pair(a, b)
    assert learned(a) != alone[0]
    assert np.array_equal(gradients(a)[name(b)].keys, gradient_of(b).keys)

    a.unpair(name(b))
    assert not gradients(a)
    await until(lambda: not gradients(b) and not b.status().paired)
    assert (learned(a), learned(b)) == alone
    await pair(b, a)


async def test_a_new_place_reaches_the_paired_device(couple, pack):
    a, b = couple
    await pair(a, b)
    row = np.flatnonzero(~pack.catalogue.withheld)[40]
    assert pack.catalogue.keys[row] not in gradients(a)[name(b)].keys
    b.check_in(pack.catalogue.ids[row])
    await until(lambda: pack.catalogue.keys[row] in gradients(a)[name(b)].keys)


async def test_a_replys_length_says_nothing_of_the_history(couple, pack):
    a, b = couple
    await pair(a, b)

    async def ask(held=b""):
        request = GradientRequest(learning.pairings(opened(b).store)[name(a)], fingerprint(held))
        while not (reply := await call_peer(b, a, calls.GRADIENT, request)).gradient and not held:
            pass
        return reply

    few = await ask()
    unchanged = await ask(wire.encode(few.gradient))
    for row in range(100, 130):
        a.check_in(pack.catalogue.ids[row])
    many = await ask()
    assert unchanged.gradient is None and len(many.gradient.keys) > len(few.gradient.keys)
    assert {len(wire.encode(reply)) for reply in (few, unchanged, many)} == {GRADIENT_REPLY_BYTES}


async def test_a_reply_does_not_wait_for_a_slow_gradient(couple, pack, monkeypatch):
    a, b = couple
    await pair(a, b)
    gradient, finish = Learner.gradient, threading.Event()
    monkeypatch.setattr(Learner, "gradient", lambda learner: finish.wait(60) and gradient(learner))
    row = np.flatnonzero(~pack.catalogue.withheld)[40]
    a.check_in(pack.catalogue.ids[row])
    request = GradientRequest(learning.pairings(opened(a).store)[name(b)], "")
    assert await call_peer(b, a, calls.GRADIENT, request) == GradientReply().padded()
    finish.set()
    await until(lambda: pack.catalogue.keys[row] in gradients(b)[name(a)].keys)


async def test_only_the_paired_device_gets_a_gradient(couple, fleet):
    a, b = couple
    await pair(a, b)
    request = GradientRequest(learning.pairings(opened(a).store)[name(b)], "")
    assert (await call_peer(b, a, calls.GRADIENT, request)).gradient is not None
    with pytest.raises(RefusedError, match="not paired"):
        await call_peer(fleet.device(), a, calls.GRADIENT, request)


async def test_revoking_a_device_ends_its_pairings(couple, fleet):
    a, b = couple
    await pair(a, b)
    fleet.server.registry.revoke([name(b)])
    await until(lambda: not gradients(a) and not a.peers())


async def test_pairing_needs_an_offer_and_its_code(couple):
    a, b = couple
    with pytest.raises(NetworkError, match="not waiting to pair"):
        b.pair(name(a), "123-456")
    offer = a.offer_pairing()
    with pytest.raises(InputError, match="6 digits"):
        b.pair(offer.name, "12")
    for _ in range(ATTEMPTS):
        with pytest.raises(InputError, match="the code is wrong"):
            b.pair(offer.name, other_code(offer.code))
    with pytest.raises(NetworkError, match="not waiting to pair"):
        b.pair(offer.name, offer.code)
    assert a.status().paired == b.status().paired == 0


async def test_the_last_attempt_counts_and_a_code_pairs_one_device(couple, fleet):
    a, b = couple
    offer = a.offer_pairing()
    for _ in range(ATTEMPTS - 1):
        with pytest.raises(InputError):
            b.pair(offer.name, other_code(offer.code))
    b.pair(offer.name, offer.code)
    offer = a.offer_pairing()
    b.pair(offer.name, offer.code)
    with pytest.raises(RefusedError, match="not waiting to pair"):
        await call_peer(fleet.device(), a, calls.PAIR, PairingStep(b"A"))


async def test_a_caller_cannot_confirm_without_the_code(couple):
    a, b = couple
    offer = a.offer_pairing()
    certificates = [membership.joined(opened(device)).certificate for device in (b, a)]
    guess = Handshake(other_code(offer.code), *certificates, asking=True)
    reply = await call_peer(b, a, calls.PAIR, PairingStep(guess.message))
    with pytest.raises(RefusedError, match="wrong"):
        await call_peer(b, a, calls.CONFIRM, PairingStep(proof=reply.proof))  # its own proof, reflected
    assert a.status().paired == 0


def test_mistakes_are_named(fleet):
    device = fleet.device()
    with pytest.raises(NotReadyError, match="deckg run"):
        device.offer_pairing()
    with pytest.raises(InputError, match="no paired device"):
        device.unpair("bapot-zinuk")
    assert device.peers() == []
