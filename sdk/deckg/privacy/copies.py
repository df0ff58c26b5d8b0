"""Notices that the store is a copy, whose ledger may not know all that was spent.

The store names one *marker*, an empty file, with the inode and change time that the kernel gave it
and that no copying tool can reproduce. Each message gets a new marker, and the old one is deleted
once the message is on disk and before it can be sent. So an older store names a file that is gone,
while a kill at any moment leaves the named file in place. An image of a whole card keeps its inodes,
so the hardware's serial numbers are recorded too.
"""

import hashlib
import os
import secrets
from contextlib import suppress
from enum import StrEnum
from pathlib import Path

from msgspec import Struct, field

from deckg.files import flush, make_folder, writing
from deckg.store import Store

_STORED_AS = "witness"  # the setting, and the folder of markers
SYSFS = Path("/sys")
_SERIALS = {
    "board": "firmware/devicetree/base/serial-number",
    "computer": "class/dmi/id/product_uuid",
    "card": "dev/block/{disk}/../device/cid",
    "drive": "dev/block/{disk}/../device/serial",
}


class CopyReason(StrEnum):
    """Why the store is taken for a copy."""

    COPIED = "its folder was copied, restored or moved to another disk"
    HARDWARE = "it is on another card or computer than before"
    BEHIND = "others hold a message from it that its ledger does not know"


class _Record(Struct):
    name: str  # of the marker
    stamp: tuple[int, int]  # its inode and change time
    serials: dict[str, bytes]  # digests
    lineage: bytes
    reason: CopyReason | None = field(name="doubt")


class CopyDetector:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._folder = store.path.with_name(_STORED_AS)

    def is_original(self) -> bool:
        """A look that writes nothing. It can wrongly say no while another process renews the marker."""
        record = self._store.get(_STORED_AS, _Record)
        return record is not None and not record.reason and not self._mismatch(record)

    def copy_reason(self) -> CopyReason | None:
        """Once found, a reason stays until `settle`."""
        return self._checked().reason

    def lineage(self) -> bytes:
        """Random bytes that change whenever the store turns out to be a copy."""
        return self._checked().lineage

    def renew(self) -> None:
        """Make every earlier copy of the store recognisable, from the end of this transaction on."""
        with self._store.transaction():
            record = self._checked()
            self._write(record.reason, record.lineage)

    def take_for_copy(self, reason: CopyReason) -> None:
        self._write(reason)

    def settle(self) -> None:
        """Take this store, here, for the original."""
        self._write(None)

    def _checked(self) -> _Record:
        record = self._store.get(_STORED_AS, _Record)
        if record and not self._mismatch(record):
            return record
        with self._store.transaction():  # another process may have been renewing the marker just then
            record = self._store.get(_STORED_AS, _Record)
            found = self._mismatch(record) if record else CopyReason.COPIED
            if record and not found:
                return record
            reason = CopyReason.BEHIND if record and record.reason is CopyReason.BEHIND else found
            return _Record("", (0, 0), {}, b"", reason) if self._store.read_only else self._write(reason)

    def _mismatch(self, record: _Record) -> CopyReason | None:
        if record.stamp != self._stamp(record.name):
            return CopyReason.COPIED
        if any(record.serials.get(part, serial) != serial for part, serial in self._serials().items()):
            return CopyReason.HARDWARE
        return None

    def _write(self, reason: CopyReason | None, lineage: bytes | None = None) -> _Record:
        with self._store.transaction():
            # Named after the last one, so that attempts which are never committed leave one file in all.
            last = self._store.get(_STORED_AS, _Record)
            name = hashlib.sha256(last.name.encode() if last else b"").hexdigest()[:32]
            with writing(file := self._folder / name):
                make_folder(self._folder)
                file.unlink(missing_ok=True)
                file.touch(mode=0o600)
                flush(file)
                flush(self._folder)
            record = _Record(
                name, self._stamp(name), self._serials(), lineage or secrets.token_bytes(16), reason
            )
            self._store.set(_STORED_AS, record)
            self._store.after_commit(self._delete_old_markers)
            return record

    def _delete_old_markers(self) -> None:
        # Under the write lock, or this could delete a marker that another process is about to commit.
        with self._store.transaction():
            record = self._store.get(_STORED_AS, _Record)
            for file in self._folder.iterdir():
                if record and file.name != record.name:
                    file.unlink()
            flush(self._folder)

    def _stamp(self, name: str) -> tuple[int, int]:
        try:
            stat = (self._folder / name).stat()
        except FileNotFoundError:
            return 0, 0
        return stat.st_ino, stat.st_ctime_ns

    def _serials(self) -> dict[str, bytes]:
        """Those that this machine has and this user may read. One that is missing proves nothing."""
        device = self._store.path.stat().st_dev
        disk, found = f"{os.major(device)}:{os.minor(device)}", {}
        for part, path in _SERIALS.items():
            with suppress(OSError):
                found[part] = hashlib.sha256((SYSFS / path.format(disk=disk)).read_bytes()).digest()
        return found
