"""A joined device while it is online: what its routes and background tasks work with."""

import asyncio
import ssl
from contextlib import ExitStack
from dataclasses import dataclass

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from deckg import wire
from deckg.errors import NetworkError, ProtocolError
from deckg.fleet import membership
from deckg.fleet.client import ServerClient
from deckg.fleet.membership import Membership
from deckg.fleet.options import Options
from deckg.fleet.presence import Listening, Presence
from deckg.home import HomeFolder
from deckg.learner import Learner
from deckg.net import tls
from deckg.net.background import log
from deckg.net.dialler import Dialler, RefusedError, pinned_name
from deckg.net.listener import Listener
from deckg.protocol import certificates
from deckg.protocol.calls import INTRODUCE, Call, Empty, Introduction, Q, R, Versions
from deckg.protocol.certificates import PEER_NAME, Identity, Revocations
from deckg.protocol.link import Address, fingerprint
from deckg.store import learning

CONNECTIONS = 48  # that the listener holds at once


@dataclass(frozen=True)
class LivePeer(Identity):
    address: Address
    pin: str  # of the certificate that its listener shows in this run


class Node:
    """Use it on its own event loop only.

    What strangers can ask for is kept in memory, since a wait for the store would tell them of the history.
    """

    def __init__(
        self,
        home: HomeFolder,
        learner: Learner,
        member: Membership,
        options: Options,
        dialler: Dialler,
        presence: Presence,
    ) -> None:
        self.home, self.learner, self.member, self.options = home, learner, member, options
        self.identity = certificates.identify(member.certificate, member.city_key)
        self.server = ServerClient(home, member, dialler, options)
        self.peers: dict[str, LivePeer] = {}  # by name: those that answered when last called
        self.versions = Versions(0, 0)
        self.revocations = Revocations()
        self.revoked: frozenset[str] = frozenset()
        self.ever_paired = {*learning.pairings(home.store), *learning.pairings(home.store, ended=True)}
        self.met = asyncio.Event()  # set when a paired device comes within reach
        self.port = 0
        self.cleanup = ExitStack()  # closed after the listener and the tasks have stopped
        self._dialler, self._presence = dialler, presence
        self._context = tls.for_peers(member.fleet_key, member.credentials)
        self.introduction, context = self._new_certificate()
        self.listener = Listener(context, self._admit, CONNECTIONS)

    def identify(self, certificate: bytes) -> Identity:
        """The device behind a certificate from anywhere. Raises ProtocolError if it is foreign or revoked."""
        identity = certificates.identify(certificate, self.member.city_key)
        if identity.name in self.revoked:
            raise ProtocolError(f"the operator has revoked {identity.name}")
        return identity

    async def call(self, peer: LivePeer, call: Call[Q, R], request: Q) -> R:
        """Reaches that very device or nobody. One that cannot be reached stops counting as live."""
        try:
            return await self._dialler.call(peer.address, self._context, pinned_name(peer.pin), call, request)
        except RefusedError as error:
            raise RefusedError(f"{peer.name} refuses: {error}", error.status) from error
        except NetworkError:
            self.lose(peer)
            raise

    async def meet(self, address: Address) -> LivePeer:
        """Who the listener at `address` claims to be. The first `call` to it proves the claim."""
        claim = await self._dialler.call(address, self._context, PEER_NAME, INTRODUCE, Empty())
        device = self.identify(claim.certificate)
        wire.verify(device.key, "listener", claim.pin.encode(), claim.signature)
        return LivePeer(device.name, device.key, device.certificate, address, claim.pin)

    def lose(self, peer: LivePeer) -> None:
        if self.peers.get(peer.name) == peer:
            del self.peers[peer.name]
            log.info("%s has gone", peer.name)

    async def refresh(self) -> None:
        """Read again what any process may have changed."""
        versions = await asyncio.to_thread(membership.versions, self.home)
        if versions.revocations != self.versions.revocations:
            self.revocations = await asyncio.to_thread(membership.revocations, self.home)
            self.revoked |= frozenset(self.revocations.names)
            for name in self.peers.keys() & self.revoked:
                self.lose(self.peers[name])
        self.versions = versions

    def publish(self) -> None:
        """Tell other processes on this home folder where the listener is."""
        host = "127.0.0.1" if self.options.host == "0.0.0.0" else self.options.host
        self._presence.publish(Listening(Address(host, self.port), self.introduction.pin))

    async def change_certificate(self) -> None:
        """So that a stranger cannot recognise the listener on another network."""
        self.introduction, self.listener.context = self._new_certificate()
        if self.options.port == 0:
            self.port = (await self.listener.bind(self.options.host, 0)).port
        self.publish()

    def _new_certificate(self) -> tuple[Introduction, ssl.SSLContext]:
        """TLS shows a listener's certificate to anyone, so it is not the device's own."""
        own = certificates.throwaway(Ed25519PrivateKey.from_private_bytes(self.member.fleet_key), PEER_NAME)
        pin = fingerprint(own[1])
        signature = wire.sign(self.member.key, "listener", pin.encode())
        return Introduction(self.member.certificate, pin, signature), tls.for_listening(
            self.member.authority, own
        )

    async def _admit(self, certificate: bytes) -> Identity:
        return self.identify(certificate)
