"""A circle's result, and the signatures that show it to be one."""

import math
import zlib
from collections.abc import Container
from typing import Annotated, Self

import numpy as np
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec import Meta, Struct, field
from msgspec.structs import replace

from deckg import wire
from deckg.arrays import Keys, positions
from deckg.errors import ProtocolError
from deckg.protocol import certificates, circle
from deckg.protocol.calls import Call, Count, Key
from deckg.protocol.certificates import Revocations
from deckg.protocol.disclosures import MAX_CIRCLE, MAX_COUNTED_PLACES, MIN_CIRCLE, WHOLE_CITY, Counts
from deckg.protocol.private_sum import MIN_MEMBERS, Proof, colluders, threshold

KEPT = 128  # tallies on a device
MAX_TALLY_BYTES = 10 * MAX_COUNTED_PLACES + (128 << 10)  # the counts, and the largest circle's attestation

Size = Annotated[int, Meta(ge=MIN_MEMBERS, le=MAX_CIRCLE)]
Ids = Annotated[tuple[Key, ...], Meta(max_length=KEPT)]


class Attestation(Struct, frozen=True):
    """What shows that a device really collected for a circle: two thirds of it signed for the round.

    It names devices that shared a network, so the rest of the fleet gets an `Endorsement` in its place.
    """

    collector: bytes  # its certificate
    pack_version: Count
    proof: Proof
    certificates: circle.Certificates  # of those who signed the proof

    @property
    def devices(self) -> set[bytes]:
        """The keys of the circle's members."""
        return {*self.proof.survivors.members, *self.proof.survivors.dropped}


class Endorsement(Struct, frozen=True, array_like=True):
    """The server's word that it has checked a LAN tally's attestation."""

    revocations: Count  # the version of the list that it checked them against
    signature: bytes  # by the city's key


class Listing(Struct, frozen=True, array_like=True):
    """What it takes to decide whether a tally is worth fetching or keeping. All of it is public."""

    id: Key
    size: Size
    by_server: bool
    signal: Count  # the sum of the counts that stand clear of the noise
    endorsed: Count | None = None  # its endorsement's version of the revocations

    @property
    def names_devices(self) -> bool:
        return not self.by_server and self.endorsed is None

    def is_outdated(self, revocations: Revocations) -> bool:
        """Only the server can tell whether a later revocation voids an endorsed tally."""
        return self.endorsed is not None and self.endorsed < revocations.version

    def suits(self, minimum: int) -> bool:
        """A few devices could make any number of small LAN tallies, so the receiver's minimum applies."""
        return self.by_server or self.size >= minimum

    @property
    def rank(self) -> tuple[bool, int, bytes]:
        return self.suits(MIN_CIRCLE), self.signal, self.id


class Tally(Struct, frozen=True):
    id: Key  # the scope of the private sum
    size: Size  # of the roster
    counts: bytes  # an encoded Counts
    signature: bytes  # by the collector; empty if it is endorsed
    attestation: Attestation | None = field(
        name="witnesses"
    )  # None if it is endorsed, or the server collected it
    endorsement: Endorsement | None = None

    @classmethod
    def signed(
        cls, key: Ed25519PrivateKey, proof: Proof, counts: Counts, attestation: Attestation | None
    ) -> Self:
        content = proof.survivors.scope, proof.survivors.size, wire.encode(counts)
        return cls(*content, wire.sign(key, "tally", wire.encode(content)), attestation)

    def endorse(self, city: Ed25519PrivateKey, revocations: Revocations) -> Endorsement:
        """For a LAN tally that has been verified."""
        if self.is_tainted(city.public_key().public_bytes_raw(), set(revocations.names)):
            raise ProtocolError("the tally comes from revoked devices")
        content = wire.encode((self.id, self.size, self.counts, revocations.version))
        return Endorsement(revocations.version, wire.sign(city, "endorsement", content))

    def nameless(self, endorsement: Endorsement) -> Self:
        """The collector's signature goes too, since anyone could try the fleet's keys on it."""
        return replace(self, signature=b"", attestation=None, endorsement=endorsement)

    def verify(self, city_key: bytes, revoked: Container[str]) -> Listing:
        """Raises ProtocolError unless this is a tally of the city."""
        counts = wire.decode(self.counts, Counts)
        if not threshold(self.size) <= counts.members <= self.size:
            raise ProtocolError(f"a circle of {self.size} cannot have summed {counts.members} inputs")
        if not circle.states_its_noise(counts, self.size):
            raise ProtocolError("the tally misstates its noise")
        content, endorsement = (self.id, self.size, self.counts), self.endorsement
        if endorsement is None:
            signer = (
                self._check_attestation(self.attestation, counts, city_key) if self.attestation else city_key
            )
            wire.verify(signer, "tally", wire.encode(content), self.signature)
        elif self != self.nameless(endorsement):
            raise ProtocolError("an endorsed tally has neither an attestation nor its collector's signature")
        else:
            endorsed = wire.encode((*content, endorsement.revocations))
            wire.verify(city_key, "endorsement", endorsed, endorsement.signature)
        if self.is_tainted(city_key, revoked):
            raise ProtocolError("the tally comes from revoked devices")
        clear = counts.counts > 1 + 3 * math.sqrt(counts.variance)
        by_server, signal = not (self.attestation or endorsement), int(counts.counts[clear].sum())
        return Listing(
            self.id, self.size, by_server, signal, endorsement.revocations if endorsement else None
        )

    def is_tainted(self, city_key: bytes, revoked: Container[str]) -> bool:
        """Whether its collector is revoked, or more of its signers than a circle can bear."""
        if not self.attestation:
            return False
        collector, *signers = (
            certificates.identify(certificate, city_key).name in revoked
            for certificate in (self.attestation.collector, *self.attestation.certificates)
        )
        return collector or sum(signers) > colluders(self.size)

    def _check_attestation(self, attestation: Attestation, counts: Counts, city_key: bytes) -> bytes:
        """Gives the collector's key."""
        proof, survivors = attestation.proof, attestation.proof.survivors
        collector = certificates.identify(attestation.collector, city_key).key
        if (survivors.scope, survivors.size, len(survivors.members)) != (self.id, self.size, counts.members):
            raise ProtocolError("the tally carries the proof of another round")
        if survivors.context != circle.circle_context(
            collector, attestation.pack_version, survivors.context.length, counts.district == WHOLE_CITY
        ):
            raise ProtocolError("the tally's circle chose another collector")
        certified = [
            certificates.identify(certificate, city_key).key for certificate in attestation.certificates
        ]
        if sorted(certified) != sorted(proof.signatures):
            raise ProtocolError("the tally's signers are not all certified")
        proof.verify()
        return collector


class Offer(Struct, frozen=True):
    """LAN tallies that a device could give the server. Peers only ever fetch, so they are offered none."""

    listings: Annotated[tuple[Listing, ...], Meta(max_length=KEPT)] = ()


class Stock(Struct, frozen=True):
    listings: Annotated[tuple[Listing, ...], Meta(max_length=2 * KEPT)]
    wanted: Ids = ()  # of those offered
    yours: Ids = ()  # the tallies that hold an input of the caller


class Wish(Struct, frozen=True):
    id: Key
    catalogue: Count | None = None  # the CRC-32 of the caller's place keys, so that the reply may be abridged


# To the server or a peer.
TALLIES = Call("tallies", Offer, Stock, request_limit=8 << 10, reply_limit=32 << 10, cost=2)
TALLY = Call("tally", Wish, Tally, reply_limit=MAX_TALLY_BYTES, cost=10)

# To the server.
GIVE_TALLY = Call("give-tally", Tally, Listing, request_limit=MAX_TALLY_BYTES, cost=10)


class _ByRow(Struct, frozen=True, array_like=True):
    counted: bytes  # a bit for each place of the catalogue
    counts: bytes  # each less one
    members: int
    variance: float
    visits: int | None = None
    district: int | None = None


def wish_for(tally_id: bytes, catalogue: Keys) -> Wish:
    return Wish(tally_id, zlib.crc32(catalogue.data))


def abridged(tally: Tally, wish: Wish, catalogue: Keys) -> Tally:
    """Or `tally` itself, if that is shorter or could not be restored."""
    if wish != wish_for(tally.id, catalogue):
        return tally
    counts = wire.decode(tally.counts, Counts)
    if ((rows := positions(catalogue, counts.keys)) < 0).any():
        return tally
    counted = np.zeros(len(catalogue), bool)
    counted[rows] = True
    lessened = (counts.counts - 1).astype(np.uint8)
    by_row = _ByRow(
        np.packbits(counted).tobytes(),
        lessened.tobytes(),
        counts.members,
        counts.variance,
        counts.visits,
        counts.district,
    )
    short = replace(tally, counts=wire.encode(by_row))
    # What was signed are the collector's very bytes, and it may have spelled them in another way.
    return short if len(short.counts) < len(tally.counts) and restored(short, catalogue) == tally else tally


def restored(tally: Tally, catalogue: Keys) -> Tally:
    try:
        by_row = wire.decode(tally.counts, _ByRow)
    except ProtocolError:
        return tally  # it was not abridged
    counted = np.unpackbits(np.frombuffer(by_row.counted, np.uint8))[: len(catalogue)].view(bool)
    numbers = np.frombuffer(by_row.counts, np.uint8).astype(np.int16) + np.int16(1)
    try:
        counts = Counts(
            catalogue[counted], numbers, by_row.members, by_row.variance, by_row.visits, by_row.district
        )
    except (IndexError, ValueError) as error:
        raise ProtocolError(f"malformed abridged tally: {error}") from error
    return replace(tally, counts=wire.encode(counts))
