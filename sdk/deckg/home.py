"""A device's folder: its store and its pack. Several processes may have it open at once."""

import hashlib
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from deckg.cache import Cached, kept
from deckg.errors import DiskFullError, InputError, NotReadyError, PackError
from deckg.files import flush, read_at_most, write_atomically, writing
from deckg.pack.catalogue import Catalogue
from deckg.pack.format import MAX_PACK_BYTES, Envelope, Pack, unseal
from deckg.privacy.ledger import Ledger
from deckg.ranking.indexed_pack import IndexedPack, Layout
from deckg.search.index import SearchIndex
from deckg.store import DEVICE_SCHEMA, Store, fixes

DEFAULT_HOME = "~/.local/share/deckg"


class HomeFolder:
    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder).expanduser().absolute()
        self.pack_path = self.folder / "city.pack"
        self._next_pack = self.folder / "next.pack"
        self.store = Store(self.folder / "device.db", DEVICE_SCHEMA)
        self.ledger = Ledger(self.store)
        self._indexed: Cached[tuple[IndexedPack, SearchIndex]] = Cached()
        self._loading = threading.Lock()
        self._finish_install()
        self.expire_fixes()

    def share_pack_with(self, other: "HomeFolder") -> None:
        """For a folder that one process has open twice: its pack is then in memory once."""
        self._indexed, self._loading = other._indexed, other._loading

    @property
    def has_pack(self) -> bool:
        return self.pack_path.exists()

    @property
    def city_key(self) -> bytes | None:
        """The operator's public key: the first pack or link fixes it."""
        return self.store.get("city_key", bytes)

    def indexed(self) -> IndexedPack:
        """The installed pack, read again when any process has replaced it."""
        return self._loaded()[0]

    def searchable(self) -> tuple[Catalogue, SearchIndex]:
        indexed, index = self._loaded()
        return indexed.catalogue, index

    def _loaded(self) -> tuple[IndexedPack, SearchIndex]:
        with self._loading:
            return self._indexed.get(self._pack_stamp(), self._load)

    def _load(self) -> tuple[IndexedPack, SearchIndex]:
        try:
            data = self.pack_bytes()
            return self._indexed_for(data, lambda: unseal(data).open())
        except PackError as error:
            raise PackError(f"{self.pack_path}: {error}; run `deckg sync` or `deckg install`") from error

    def _indexed_for(self, data: bytes, unpack: Callable[[], Pack]) -> tuple[IndexedPack, SearchIndex]:
        def prepare() -> tuple[Pack, Layout, SearchIndex]:
            return (
                (pack := unpack()),
                Layout.of(pack.catalogue),
                SearchIndex.of(pack.catalogue, pack.phrasebook),
            )

        digest = hashlib.sha256(data).digest()
        pack, layout, index = kept(
            self.folder / "pack.cache", digest, tuple[Pack, Layout, SearchIndex], prepare
        )
        pack.catalogue.restore_name_index(index.names)
        return IndexedPack(pack, layout, digest), index

    def pack(self) -> Pack:
        return self.indexed().pack

    def pack_bytes(self) -> bytes:
        return read_at_most(self.pack_path, MAX_PACK_BYTES)

    def current_pack(self) -> Pack | None:
        """Call inside a transaction: the pack whose ids the store holds, and will until that ends."""
        self._finish_install()
        return self.pack() if self.has_pack else None

    @contextmanager
    def transaction(self) -> Iterator[Catalogue]:
        """For turning the catalogue's places into stored ids, or back, with no new pack in between."""
        with self.store.transaction():
            self._finish_install()
            yield self.pack().catalogue

    def install(self, data: bytes) -> Pack:
        """Take a pack from anywhere. One that is damaged, foreign or older changes nothing."""
        from deckg.history.importer import match_sources
        from deckg.history.upgrading import carry_over

        envelope = unseal(data)
        self._admit(envelope)
        pack = envelope.open()
        # The commit decides. The pack waits under another name until then, and anyone may put it in place.
        with self.store.transaction():
            self._admit(envelope)
            old = None
            with suppress(PackError):  # its file is damaged
                old = self.current_pack()
            if old and old.version == pack.version == self.store.get("pack_version", int):
                if data != self.pack_bytes():
                    raise PackError(
                        f"the pack differs from the installed one, yet both are version {pack.version}"
                    )
                return old
            write_atomically(self._next_pack, data)
            carry_over(self.store, old.catalogue if old else None, pack.catalogue)
            match_sources(self.store, pack.catalogue)
            self.store.set("city_key", envelope.signer)
            self.store.set("pack_version", envelope.version)
        with self.store.transaction():
            self._finish_install()
            if self.store.get("pack_version", int) == pack.version:
                with self._loading:
                    self._indexed.get(self._pack_stamp(), lambda: self._indexed_for(data, lambda: pack))
        return self.pack()

    def _finish_install(self) -> None:
        if self.store.read_only or not self._next_pack.exists():
            return
        with self.store.transaction(), writing(self.pack_path):
            is_committed = False
            with suppress(InputError, PackError):  # another process has finished it, or it is damaged
                waiting = unseal(read_at_most(self._next_pack, MAX_PACK_BYTES))
                is_committed = waiting.version == self.store.get("pack_version", int)
            if is_committed:
                self._next_pack.replace(self.pack_path)
                flush(self.folder)
            self._next_pack.unlink(missing_ok=True)

    def _admit(self, envelope: Envelope) -> None:
        if self.city_key not in (None, envelope.signer):
            raise PackError("the pack is signed by another city's key; use another --home for that city")
        if envelope.version < (installed := self.store.get("pack_version", int) or 0):
            raise PackError(f"the pack is version {envelope.version}, older than the installed {installed}")

    def _pack_stamp(self) -> tuple[int, int]:
        try:
            stat = self.pack_path.stat()
        except FileNotFoundError:
            raise NotReadyError(
                "no pack is installed; run `deckg join LINK` or `deckg install PACK`"
            ) from None
        return stat.st_ino, stat.st_mtime_ns

    def expire_fixes(self) -> None:
        """Delete the trackers' fixes that have waited their time. On a full disk, the next call does."""
        with suppress(DiskFullError):
            fixes.expire(self.store, time.time())

    def close(self) -> None:
        self.store.close()
