"""The pack file: MAGIC, then a signed envelope around the compressed pack."""

import hashlib
import zlib
from dataclasses import dataclass

import msgspec
import numpy as np
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from deckg.arrays import Floats, Ints, expect, expect_below
from deckg.errors import PackError, ProtocolError
from deckg.pack.catalogue import Catalogue
from deckg.pack.districts import Districts
from deckg.protocol import wire

FORMAT = 1
MAGIC = b"DECKG PACK\n"
MAX_PACK_BYTES = 256 << 20  # about four million places
MAX_UNPACKED_BYTES = 1 << 30
MAX_INFLATION = 64  # a real city's is 2 to 4
EMBEDDING_SCALE = 1 / 127  # embeddings are unit vectors, so one scale serves them all


@dataclass(frozen=True)
class Models:
    """ONNX graphs; `deckg_export.models` defines them."""

    match: bytes
    rank: bytes
    embedding_step: bytes
    head_step: bytes


@dataclass(frozen=True, eq=False)
class Head:
    """Starting weights of a linear head, which depend on what the device knows: conditions @ weights."""

    signals: tuple[str, ...]
    conditions: tuple[str, ...]
    weights: Floats  # (conditions, signals)

    def __post_init__(self) -> None:
        expect("weights", self.weights, np.float32, len(self.conditions), len(self.signals))


@dataclass(frozen=True, eq=False)
class Prior:
    """Noised numbers of visitors, from a federation."""

    counts: Floats  # (P,)
    variance: float  # of the noise in each


@dataclass(frozen=True, eq=False)
class Pack:
    city: str
    version: int
    catalogue: Catalogue
    embeddings: Ints  # (P + A, d) int8
    districts: Districts
    themes: Ints  # (P,) the embedding cluster of each place
    models: Models
    discovery_head: Head
    habit_head: Head
    prior: Prior | None = None

    def __post_init__(self) -> None:
        places = len(self.catalogue)
        expect("embeddings", self.embeddings, np.int8, places + len(self.catalogue.attributes), None)
        expect("districts", self.districts.cells, np.uint8, places)
        expect("themes", self.themes, np.uint8, places)
        expect_below("themes", self.themes, places)
        if self.prior:
            expect("prior", self.prior.counts, np.float32, places)

    def vectors(self, entities: Ints) -> Floats:
        """(n, d) pretrained embeddings."""
        return self.embeddings[entities] * np.float32(EMBEDDING_SCALE)


class _Format(msgspec.Struct):
    format: int


class Envelope(msgspec.Struct, frozen=True):
    """A pack whose signature has been checked, but whose contents have not been read yet."""

    format: int
    version: int
    signer: bytes  # the operator's Ed25519 public key
    signature: bytes
    body: memoryview

    def open(self) -> Pack:
        inflater, room = zlib.decompressobj(), _room(self.body)
        try:
            contents = inflater.decompress(self.body, room)
            if not inflater.eof:
                raise PackError(f"the pack is cut short or unpacks to over {room >> 20} MiB")
            pack = wire.decode(contents, Pack)
            _check(pack, self.version)
        except (zlib.error, ProtocolError, ValueError) as error:
            raise PackError(f"the pack is damaged: {error}") from error
        except MemoryError as error:
            raise PackError("the pack unpacks to more than there is memory for") from error
        return pack


def _room(body: memoryview) -> int:
    return min((4 << 20) + MAX_INFLATION * len(body), MAX_UNPACKED_BYTES)


def _check(pack: Pack, version: int) -> None:
    """What is too slow to check each time that a pack comes out of a device's cache."""
    catalogue = pack.catalogue
    if pack.version != version:
        raise ValueError("it states two versions")
    if not pack.embeddings.size:
        raise ValueError("it has no embeddings")
    if (np.abs(catalogue.lat) > 90).any() or (np.abs(catalogue.lon) > 180).any():
        raise ValueError("a position is not on Earth")
    for texts in (catalogue.ids, catalogue.names, catalogue.opening_hours, catalogue.attributes):
        str(texts.data, "utf-8")


def seal(pack: Pack, key: Ed25519PrivateKey) -> bytes:
    body = memoryview(zlib.compress(contents := wire.encode(pack)))
    if len(contents) >= _room(body):  # so repetitive that devices would take it for a bomb
        body = memoryview(zlib.compress(contents, level=0))
    signature = wire.sign(key, "pack", _digest(pack.version, body))
    return MAGIC + wire.encode(
        Envelope(FORMAT, pack.version, key.public_key().public_bytes_raw(), signature, body)
    )


def unseal(data: bytes) -> Envelope:
    """Check that `data` is a whole pack, signed by the key that it names. The caller judges that key."""
    if not data.startswith(MAGIC):
        raise PackError("this is not a DecKG pack; `deckg-server build` writes one, named city.pack")
    if len(data) > MAX_PACK_BYTES:
        raise PackError(f"the pack is over the limit of {MAX_PACK_BYTES >> 20} MiB")
    contents = memoryview(data)[len(MAGIC) :]
    try:
        if (found := wire.decode(contents, _Format).format) != FORMAT:
            raise PackError(
                f"the pack has format {found} and this release reads format {FORMAT}; upgrade deckg"
            )
        envelope = wire.decode(contents, Envelope)
        wire.verify(envelope.signer, "pack", _digest(envelope.version, envelope.body), envelope.signature)
    except ProtocolError as error:
        raise PackError(f"the pack is damaged: {error}") from error
    return envelope


def _digest(version: int, body: memoryview) -> bytes:
    return wire.encode((FORMAT, version, hashlib.sha256(body).digest()))
