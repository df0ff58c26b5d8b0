"""Calls from a device's owner to the process in which that device is online."""

import time

from deckg.errors import InputError, NetworkError
from deckg.fleet import membership, presence
from deckg.home import HomeFolder
from deckg.net import tls
from deckg.net.background import blocking
from deckg.net.dialler import Dialler, RefusedError, pinned_name
from deckg.protocol.calls import Call, Empty, Q, R


@blocking
async def ask(home: HomeFolder, call: Call[Q, R], request: Q) -> R:
    member = membership.joined(home)
    context = tls.for_peers(member.fleet_key, member.credentials)
    listening = presence.listening(home.folder)
    async with Dialler() as dialler:
        try:
            return await dialler.call(listening.address, context, pinned_name(listening.pin), call, request)
        except RefusedError as error:
            raise (InputError if error.status == 400 else NetworkError)(str(error)) from error


def offer_pairing(home: HomeFolder) -> presence.PairingOffer:
    return ask(home, presence.OFFER, Empty())


def wait_for_pairing(home: HomeFolder) -> str:
    try:
        while (state := ask(home, presence.OFFER_STATE, Empty())).open:
            time.sleep(0.3)
    except KeyboardInterrupt:
        ask(home, presence.WITHDRAW, Empty())
        raise
    if state.taken_by is None:
        raise NetworkError("the code has expired, or was given wrong too often; nothing was paired")
    return state.taken_by
