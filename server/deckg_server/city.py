"""The operator's folder: the signing key, the pack, its graph, and what they were built from."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from deckg import wire
from deckg.errors import DecKGError, InputError, NotReadyError, PackError, ProtocolError, StoreError
from deckg.files import locking, read_at_most, write_atomically
from deckg.pack.format import MAX_PACK_BYTES, MAX_UNPACKED_BYTES, Pack, seal, unseal
from deckg_server.graph.stored import FORMAT, StoredGraph


@dataclass(frozen=True, eq=False)
class Build:
    pack: Pack
    graph: StoredGraph


class City:
    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder).expanduser()
        self.key_path = self.folder / "city.key"
        self.pack_path = self.folder / "city.pack"
        self.options_path = self.folder / "city.toml"
        self.ids_path = self.folder / "city.ids"
        self.head_start_path = self.folder / "city.prior"
        self.token_path = self.folder / "monitoring.token"
        self.authority_path = self.folder / "authority.pem"
        self.restoring_path = self.folder / "city.pack.restoring"

    def graph_path(self, version: int) -> Path:
        return self.folder / f"city.{version}.graph"

    def name_for(self, path: Path) -> str:
        """How city.toml names a file. One inside the folder moves with it."""
        path, folder = path.parent.resolve() / path.name, self.folder.resolve()
        return str(path.relative_to(folder) if path.is_relative_to(folder) else path)

    def locate(self, name: str) -> Path:
        return self.folder / name

    def key(self) -> Ed25519PrivateKey:
        """The key that signs packs and certificates."""
        self._require(self.key_path)
        try:
            key = serialization.load_pem_private_key(read_at_most(self.key_path, 1 << 20), None)
        except (ValueError, TypeError) as error:
            raise StoreError(f"{self.key_path} is damaged; restore it from a backup") from error
        if not isinstance(key, Ed25519PrivateKey):
            raise StoreError(f"{self.key_path} is not an Ed25519 key")
        return key

    def pack_bytes(self) -> bytes:
        self._require(self.pack_path)
        return read_at_most(self.pack_path, MAX_PACK_BYTES)

    def load(self, pack_bytes: bytes | None = None) -> Build:
        """The current build, or the one that `pack_bytes` came from."""
        pack = unseal(pack_bytes or self.pack_bytes()).open()
        path = self.graph_path(pack.version)
        try:
            graph = wire.decode(read_at_most(path, MAX_UNPACKED_BYTES), StoredGraph)
        except ProtocolError as error:
            raise StoreError(f"{path} is damaged: {error}") from error
        if graph.format != FORMAT:
            raise StoreError(
                f"{path} has format {graph.format} and this release reads {FORMAT}; upgrade deckg"
            )
        return Build(pack, graph)

    def previous(self) -> Build | None:
        """What a new build starts from. A lost key is noticed now, before any training."""
        if not self.pack_path.exists():
            self._refuse_half_restored()
            return None
        self._refuse_a_new_key()
        self.key()
        try:
            return self.load()
        except DecKGError as error:
            raise StoreError(
                f"the last build cannot be read ({error}); restore a backup, or delete {self.pack_path}"
                " to train afresh under the same key"
            ) from error

    def next_version(self) -> int:
        """1 for a new city, and then the time in UTC as digits, such as 20260504083000.

        Devices take only a higher version than theirs. A count would repeat itself in a folder that was put
        back to an earlier state, which nothing in the folder can show.
        """
        if not self.key_path.exists():
            return 1
        return max(int(time.strftime("%Y%m%d%H%M%S", time.gmtime())), 1 + max(self._versions(), default=0))

    def save(self, build: Build, records: Mapping[Path, bytes] | None = None) -> None:
        """`records` are files that go with it. The pack is last, so a kill leaves the old one in force."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise StoreError(f"cannot make the folder {self.folder}: {error.strerror}") from error
        if not self.key_path.exists():
            self._refuse_a_new_key()
            pem = Ed25519PrivateKey.generate().private_bytes(
                serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
            )
            write_atomically(self.key_path, pem)
        pack = seal(build.pack, self.key())
        with locking(self.folder):
            self._write(build, pack, records or {})

    def adopt(self, pack_bytes: bytes) -> None:
        """Take back a newer pack that a device holds and a restored folder has lost."""
        envelope = unseal(pack_bytes)
        if envelope.signer != self.key().public_key().public_bytes_raw():
            raise PackError("the pack is signed by another city's key")
        with locking(self.folder):
            if envelope.version > unseal(self.pack_bytes()).version:
                last, pack = self.load(), envelope.open()
                graph = last.graph.renumbered(last.pack.catalogue, pack.catalogue)
                self._write(Build(pack, graph), pack_bytes, {})

    def _write(self, build: Build, pack: bytes, records: Mapping[Path, bytes]) -> None:
        version, graph = build.pack.version, wire.encode(build.graph)
        for what, data, limit in (("pack", pack, MAX_PACK_BYTES), ("graph", graph, MAX_UNPACKED_BYTES)):
            if len(data) > limit:
                raise InputError(f"the {what} is over the limit of {limit >> 20} MiB; build a smaller city")
        write_atomically(self.graph_path(version), graph)
        for path, data in records.items():
            write_atomically(path, data, public=True)
        write_atomically(self.pack_path, pack, public=True)
        earlier = [one for one in self._versions() if one < version]
        for unused in earlier[:-1]:  # a running server may be loading the last one
            self.graph_path(unused).unlink()

    def _versions(self) -> list[int]:
        found = (re.fullmatch(r"city\.(\d+)\.graph", path.name) for path in self.folder.glob("city.*.graph"))
        return sorted(int(match[1]) for match in found if match)

    def _refuse_half_restored(self) -> None:
        if self.restoring_path.exists():
            raise NotReadyError(f"{self.folder} is only half restored; run `deckg-server restore` again")

    def _refuse_a_new_key(self) -> None:
        if self.pack_path.exists() and not self.key_path.exists():
            raise StoreError(f"{self.key_path} is missing, and devices trust no other key; restore it")

    def _require(self, path: Path) -> None:
        if not path.exists():
            self._refuse_half_restored()
            raise NotReadyError(f"{self.folder} has no {path.name}; run `deckg-server build` on it first")
