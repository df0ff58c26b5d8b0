"""The pack file: MAGIC, then a signed envelope around the compressed pack.

The operator is not trusted, so a pack holds no code, and what follows from its other fields is checked or
worked out again when it is opened.
"""

import hashlib
import zlib
from dataclasses import dataclass, replace
from typing import Any, TypeVar
from zoneinfo import available_timezones

import msgspec
import numpy as np
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from deckg import wire
from deckg.arrays import Floats, Ints, expect, expect_below
from deckg.errors import PackError, ProtocolError
from deckg.pack.catalogue import Catalogue, is_website, place_keys
from deckg.pack.hours import WEEK_HOURS, countries, zone_of
from deckg.pack.phrasebook import Phrasebook
from deckg.pack.street_map import StreetMap
from deckg.pack.texts import Texts
from deckg.text import words

_Record = TypeVar("_Record", Catalogue, Phrasebook)

NO_CELL = 255


@dataclass(frozen=True, eq=False)
class Districts:
    """Districts that get finer as the fleet grows.

    The city is cut into cells, numbered so that neighbouring numbers are neighbours on the ground. A
    district is a run of cells, and each further district splits one run in two. So votes cast when
    there were few districts still mean something when there are many.
    """

    cells: Ints  # (P,) each place's cell, or NO_CELL
    splits: Ints  # the first cell of each new district, in the order in which they are split off

    def __post_init__(self) -> None:
        expect("splits", self.splits, np.uint8, None)
        if sorted(self.splits.tolist()) != list(range(1, len(self.splits) + 1)) or self.most > NO_CELL:
            raise ValueError("splits do not cut the city into its cells")

    @property
    def most(self) -> int:
        """The number of cells, and so the largest number of districts."""
        return len(self.splits) + 1

    def bounds(self, count: int) -> Ints:
        """(count + 1,) district i of `count` is the cells from bounds[i] up to bounds[i + 1]."""
        return np.concatenate([[0], np.sort(self.splits[: count - 1]), [self.most]])

    def of(self, places: Ints | slice, count: int) -> Ints:
        """Each place's district among `count`; `count` itself for a place that has none."""
        return np.searchsorted(self.bounds(count)[1:], self.cells[places], side="right")


FORMAT = 2  # 1 had no time zone, tags, details or words, and its ONNX models and weights are ignored
MAGIC = b"DECKG PACK\n"
MAX_PACK_BYTES = 256 << 20  # about four million places
MAX_UNPACKED_BYTES = 1 << 30
MAX_DIMENSIONS = 256
MAX_TEXT_BYTES = 1 << 14  # of an id, a name, a label, opening hours or a detail
MAX_INFLATION = 64  # a real city's is 2 to 4
EMBEDDING_SCALE = 1 / 127  # embeddings are unit vectors, so one scale serves them all


@dataclass(frozen=True, eq=False)
class Prior:
    """Noised numbers of visitors, from a federation or from the operator's own old check-ins."""

    counts: Floats  # (P,)
    variance: float  # of the noise in each


@dataclass(frozen=True, eq=False)
class UsualHours:
    groups: Ints  # (n,) every attribute along Edge.GROUP, ascending
    percent_open: Ints  # (n, WEEK_HOURS) of their places, by `hour_of_week`
    unreadable: Ints | None = None  # the rows whose hours say nothing, ascending

    def __post_init__(self) -> None:
        expect("groups", self.groups, np.int32, None)
        expect("percent_open", self.percent_open, np.uint8, len(self.groups), WEEK_HOURS)
        if self.unreadable is not None:
            expect("unreadable", self.unreadable, np.int32, None)


@dataclass(frozen=True, eq=False)
class Pack:
    city: str
    version: int
    catalogue: Catalogue
    embeddings: Ints  # (P + A, d) int8
    districts: Districts
    themes: Ints  # (P,) the embedding cluster of each place
    prior: Prior | None = None
    street_map: StreetMap | None = None
    phrasebook: Phrasebook | None = None  # of the city's languages; English comes with the SDK
    usual_hours: UsualHours | None = None  # if any place lists its hours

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
            catalogue = _completed(_with_own_texts(pack.catalogue), self.format)
            return replace(
                pack, catalogue=catalogue, phrasebook=pack.phrasebook and _with_own_texts(pack.phrasebook)
            )
        except (zlib.error, ProtocolError, ValueError) as error:
            raise PackError(f"the pack is damaged: {error}") from error
        except MemoryError as error:
            raise PackError("the pack unpacks to more than there is memory for") from error


def _room(body: memoryview) -> int:
    return min((4 << 20) + MAX_INFLATION * len(body), MAX_UNPACKED_BYTES)


def _check(pack: Pack, version: int) -> None:
    """What is too slow to check each time that a pack comes out of a device's cache."""
    catalogue = pack.catalogue
    if pack.version != version:
        raise ValueError("it states two versions")
    if not 0 < pack.embeddings.shape[1] <= MAX_DIMENSIONS:
        raise ValueError(f"its embeddings must have from 1 to {MAX_DIMENSIONS} dimensions")
    lat, lon = catalogue.lat, catalogue.lon
    if lat.dtype.kind != "f" or lon.dtype.kind != "f" or (np.isnan(lat) != np.isnan(lon)).any():
        raise ValueError("a position is not a pair of numbers")
    if (np.abs(lat) > 90).any() or (np.abs(lon) > 180).any():
        raise ValueError("a position is not on Earth")
    for texts in (catalogue.ids, catalogue.names, catalogue.opening_hours, catalogue.attributes):
        texts.check(MAX_TEXT_BYTES)
    for texts in (catalogue.other_names, catalogue.addresses, catalogue.websites, catalogue.phones):
        texts.check(MAX_TEXT_BYTES)
    if not all(map(is_website, filter(None, catalogue.websites))):
        raise ValueError("a website is no http or https address")
    catalogue.tags.check(len(catalogue), len(catalogue.attributes))
    if pack.phrasebook:
        pack.phrasebook.check()
    # Places are found by key and paid for by id. If the two could disagree, a place could pay many times.
    if not np.array_equal(place_keys(catalogue.ids), catalogue.keys):
        raise ValueError("its ids disagree with its keys")
    if catalogue.zone and catalogue.zone not in available_timezones():
        raise ValueError(f"its time zone, {catalogue.zone[:40]!r}, is unknown; upgrade tzdata")


def _with_own_texts(record: _Record) -> _Record:
    """Decoded texts are views of the unpacked file, and would keep all of it in memory."""
    texts = {name: value for name, value in vars(record).items() if isinstance(value, Texts)}
    copies: dict[str, Any] = {name: Texts(memoryview(bytes(value.data))) for name, value in texts.items()}
    return replace(record, **copies)


def _completed(catalogue: Catalogue, stored_as: int) -> Catalogue:
    search_names = Texts.of(name and " ".join(words(name)) for name in catalogue.names)
    if stored_as == 1:
        zone = zone_of(catalogue.lat, catalogue.lon)
        catalogue = replace(catalogue, zone=zone, country=countries().get(zone, ""))
    return replace(catalogue, search_names=search_names)


def seal(pack: Pack, key: Ed25519PrivateKey) -> bytes:
    body = memoryview(zlib.compress(contents := wire.encode(pack)))
    if len(contents) >= _room(body):  # so repetitive that devices would take it for a bomb
        body = memoryview(zlib.compress(contents, level=0))
    signature = wire.sign(key, "pack", _digest(FORMAT, pack.version, body))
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
        if not 1 <= (found := wire.decode(contents, _Format).format) <= FORMAT:
            raise PackError(
                f"the pack has format {found} and this release reads format {FORMAT}; upgrade deckg"
            )
        envelope = wire.decode(contents, Envelope)
        signed = _digest(envelope.format, envelope.version, envelope.body)
        wire.verify(envelope.signer, "pack", signed, envelope.signature)
    except ProtocolError as error:
        raise PackError(f"the pack is damaged: {error}") from error
    return envelope


def _digest(stored_as: int, version: int, body: memoryview) -> bytes:
    return wire.encode((stored_as, version, hashlib.sha256(body).digest()))
