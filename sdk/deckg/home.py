"""A device's folder: its store and its pack. Several processes may have it open at once."""

import hashlib
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from deckg.cache import Cached, kept
from deckg.errors import NotReadyError, PackError
from deckg.files import read_at_most, replacing
from deckg.learning.engine import Engine
from deckg.learning.layout import Layout
from deckg.pack.format import MAX_PACK_BYTES, Envelope, Pack, unseal
from deckg.privacy.ledger import Ledger
from deckg.store import Store

SCHEMA = Path(__file__).with_name("schema")
DEFAULT_HOME = "~/.local/share/deckg"


class Home:
    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder).expanduser().absolute()
        self.pack_path = self.folder / "city.pack"
        self.store = Store(self.folder / "device.db", SCHEMA)
        self.ledger = Ledger(self.store)
        self._engine: Cached[Engine] = Cached()
        self._loading = threading.Lock()

    @property
    def has_pack(self) -> bool:
        return self.pack_path.exists()

    @property
    def city_key(self) -> bytes | None:
        """The operator's public key: the first pack or link fixes it."""
        return self.store.get("city_key", bytes)

    def engine(self) -> Engine:
        """The installed pack, read again when any process has replaced it."""
        with self._loading:
            return self._engine.get(self._pack_stamp(), self._load)

    def _load(self) -> Engine:
        try:
            data = self.pack_bytes()
            return self._engine_for(data, lambda: unseal(data).open())
        except PackError as error:
            raise PackError(f"{self.pack_path}: {error}; run `deckg sync` or `deckg install`") from error

    def _engine_for(self, data: bytes, unpack: Callable[[], Pack]) -> Engine:
        def prepare() -> tuple[Pack, Layout]:
            return (pack := unpack()), Layout.of(pack.catalogue)

        digest = hashlib.sha256(data).digest()
        return Engine(*kept(self.folder / "pack.cache", digest, tuple[Pack, Layout], prepare), digest)

    def pack(self) -> Pack:
        return self.engine().pack

    def pack_bytes(self) -> bytes:
        return read_at_most(self.pack_path, MAX_PACK_BYTES)

    def install(self, data: bytes) -> Pack:
        """Take a pack from anywhere. One that is damaged, foreign or older changes nothing."""
        from deckg.history.importing.sources import match_sources

        envelope = unseal(data)
        self._admit(envelope)
        pack = envelope.open()
        with ExitStack() as installing:
            with replacing(self.pack_path) as draft:
                draft.write(data)
                draft.flush()  # a full disk shows here, before anything has changed
                # The store goes first: if the commit were lost, places that were sensitive would be sent.
                with self.store.transaction():
                    self._admit(envelope)
                    with suppress(NotReadyError, PackError):  # a first pack, or one for a damaged file
                        self.ledger.keep_sensitive(self.pack(), pack)
                    match_sources(self.store, pack.catalogue)
                    self.store.set("city_key", envelope.signer)
                    self.store.set("pack_version", envelope.version)
                installing.enter_context(self.store.transaction())  # one installer renames at a time
                self._admit(envelope)
            stamp = self._pack_stamp()
        with self._loading:
            return self._engine.get(stamp, lambda: self._engine_for(data, lambda: pack)).pack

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

    def close(self) -> None:
        self.store.close()
