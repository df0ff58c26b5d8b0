"""A device's folder: its store and its pack. Several processes may have it open at once."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from deckg.errors import DiskFullError, InputError, PackError
from deckg.files import flush, read_at_most, write_atomically, writing
from deckg.installed import PackFile
from deckg.pack.catalogue import Catalogue
from deckg.pack.format import MAX_PACK_BYTES, Envelope, Pack, unseal
from deckg.privacy.ledger import Ledger
from deckg.ranking.indexed_pack import IndexedPack
from deckg.search.index import SearchIndex
from deckg.store import DEVICE_SCHEMA, Store, fixes

DEFAULT_HOME = "~/.local/share/deckg"


class HomeFolder:
    def __init__(self, folder: Path | str, pack_file: PackFile | None = None) -> None:
        """A process that opens a folder twice passes the first one's `pack_file`, to hold the pack once."""
        self.folder = Path(folder).expanduser().absolute()
        self.pack_path = self.folder / "city.pack"
        self.pack_file = pack_file or PackFile(self.pack_path)
        self._next_pack = self.folder / "next.pack"
        self.store = Store(self.folder / "device.db", DEVICE_SCHEMA)
        self.ledger = Ledger(self.store)
        self._finish_install()
        self.expire_fixes()

    @property
    def has_pack(self) -> bool:
        return self.pack_path.exists()

    @property
    def city_key(self) -> bytes | None:
        """The operator's public key: the first pack or link fixes it."""
        return self.store.get("city_key", bytes)

    def indexed(self) -> IndexedPack:
        """The installed pack, read again when any process has replaced it."""
        return self.pack_file.load()[1]

    def searchable(self) -> tuple[Catalogue, SearchIndex]:
        pack, _ = self.pack_file.load()
        return pack.catalogue, pack.search_index

    def pack(self) -> Pack:
        return self.indexed().pack

    def pack_bytes(self) -> bytes:
        return self.pack_file.read()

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
        from deckg.history.placing import match_sources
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
                self.pack_file.load(pack)
        return self.pack()

    def _finish_install(self) -> None:
        if self.store.read_only or not os.access(self._next_pack, os.F_OK):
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

    def expire_fixes(self) -> None:
        """Delete the trackers' fixes that have waited their time. On a full disk, the next call does."""
        with suppress(DiskFullError):
            fixes.expire(self.store, time.time())

    def close(self) -> None:
        self.store.close()
