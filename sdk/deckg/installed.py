"""A device's pack, with all that is slow to work out from it. That is done once, and kept in `pack.cache`.

The classes here only add fields to those of a pack file. So the cache keeps what the device has worked out,
and no pack file can state it.
"""

import hashlib
import threading
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from deckg.arrays import Ints, Mask
from deckg.cache import Cached, kept
from deckg.errors import NotReadyError, PackError
from deckg.files import open_at_most, read_at_most
from deckg.pack.catalogue import Catalogue
from deckg.pack.format import MAX_PACK_BYTES, Pack, unseal
from deckg.pack.name_index import NameIndex
from deckg.ranking.indexed_pack import IndexedPack, Layout
from deckg.search.index import SearchIndex


@dataclass(frozen=True, eq=False, kw_only=True)
class InstalledCatalogue(Catalogue):
    """Each field takes the place of a property of `Catalogue`."""

    name_index: NameIndex = field()
    name_numbers: Ints = field()
    hours_numbers: Ints = field()
    verdicts: Ints = field()
    twins: Mask = field()


@dataclass(frozen=True, eq=False, kw_only=True)
class InstalledPack(Pack):
    catalogue: InstalledCatalogue
    layout: Layout
    search_index: SearchIndex

    @classmethod
    def of(cls, pack: Pack) -> "InstalledPack":
        catalogue = InstalledCatalogue(**_values(pack.catalogue, InstalledCatalogue))
        values: dict[str, Any] = _values(pack, Pack) | {"catalogue": catalogue}
        search_index = SearchIndex.of(catalogue, pack.phrasebook)
        return cls(**values, layout=Layout.of(catalogue, pack.usual_hours), search_index=search_index)


def _values(source: object, kind: type[Catalogue | Pack]) -> dict[str, Any]:
    return {wanted.name: getattr(source, wanted.name) for wanted in fields(kind)}


class PackFile:
    """The file of the installed pack. It is read again when any process has replaced it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._loaded: Cached[tuple[InstalledPack, IndexedPack]] = Cached()
        self._loading = threading.Lock()

    def read(self) -> bytes:
        return read_at_most(self.path, MAX_PACK_BYTES)

    def load(self, opened: Pack | None = None) -> tuple[InstalledPack, IndexedPack]:
        """A caller that has just put a pack in the file may pass it, so that it is not opened twice."""
        with self._loading:
            return self._loaded.get(self._stamp(), lambda: self._load(opened))

    def _load(self, opened: Pack | None) -> tuple[InstalledPack, IndexedPack]:
        def make() -> InstalledPack:
            file.seek(0)
            return InstalledPack.of(opened or unseal(file.read()).open())

        try:
            # In pieces: once glibc has freed a block of this size, each thread keeps twice as much.
            with open_at_most(self.path, MAX_PACK_BYTES) as file:
                digest = hashlib.file_digest(file, "sha256").digest()
                pack = kept(self.path.with_name("pack.cache"), digest, InstalledPack, make)
        except PackError as error:
            raise PackError(f"{self.path}: {error}; run `deckg sync` or `deckg install`") from error
        return pack, IndexedPack(pack, pack.layout, digest)

    def _stamp(self) -> tuple[int, int]:
        try:
            stat = self.path.stat()
        except FileNotFoundError:
            raise NotReadyError(
                "no pack is installed; run `deckg join LINK` or `deckg install PACK`"
            ) from None
        return stat.st_ino, stat.st_mtime_ns
