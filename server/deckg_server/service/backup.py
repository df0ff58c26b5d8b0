"""A city in one zip file: its key, pack, graph and database. It can be taken while the server runs."""

import re
import shutil
import tempfile
import zipfile
import zlib
from pathlib import Path

from deckg.errors import DecKGError, InputError, StoreError
from deckg.files import flush
from deckg.pack.format import unseal
from deckg_server.city import City
from deckg_server.service.edition import Edition
from deckg_server.service.registry import DATABASE, Registry

LABEL = b"DecKG backup, format 1"

_MEMBER = re.compile(r"city\.(key|pack|\d+\.graph)|" + re.escape(DATABASE))


def back_up(city: City, target: Path) -> None:
    """Only its owner can read `target`, since it holds the city's key."""
    try:
        with Registry(city) as registry, tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            if target.exists() and not _is_backup_of(city, target):
                raise InputError(
                    f"{target} exists and is not an earlier backup of this city; choose another name"
                )
            snapshot, draft = Path(scratch, DATABASE), Path(scratch, "backup")
            try:
                registry.store.query("VACUUM INTO ?", [str(snapshot)])
            except StoreError as error:  # which would blame the database for the target's disk
                raise StoreError(f"cannot back up {city.folder} to {target}: {error.__cause__}") from error
            pack = city.pack_bytes()
            draft.touch(0o600)
            with zipfile.ZipFile(draft, "w", strict_timestamps=False) as archive:  # decoys hardly compress
                archive.comment = LABEL
                archive.writestr(city.pack_path.name, pack)
                for path in (city.key_path, city.graph_path(unseal(pack).version), snapshot):
                    archive.write(path, path.name)
            flush(draft)
            draft.replace(target)
            flush(target.parent)
    except OSError as error:
        raise StoreError(f"cannot back up {city.folder} to {target}: {error.strerror}") from error


def restore(source: Path, city: City) -> None:
    """Into a new or empty folder, and only if the backup loads."""
    folder = city.folder.absolute()
    try:
        if folder.exists() and any(folder.iterdir()):
            raise InputError(f"{folder} is not empty; restore into a new folder")
        with zipfile.ZipFile(source) as archive:
            names = archive.namelist()
            if archive.comment != LABEL or len(names) != 4 or not all(map(_MEMBER.fullmatch, names)):
                raise InputError(f"{source} is not a backup that this release of deckg-server wrote")
            folder.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder if folder.exists() else folder.parent) as scratch:
                _unpack(archive, Path(scratch), source)
                folder.mkdir(0o700, exist_ok=True)
                for name in names:
                    shutil.move(Path(scratch, name), folder / name)
        flush(folder)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(f"{source} is damaged, or not a backup: {error}") from error
    except OSError as error:
        raise StoreError(f"cannot restore {source} to {folder}: {error.strerror}") from error


def _is_backup_of(city: City, path: Path) -> bool:
    """Another city's backup may hold the only copy of its key."""
    try:
        with zipfile.ZipFile(path) as archive, archive.open(city.key_path.name) as key:
            return archive.comment == LABEL and key.read(1 << 20) == city.key_path.read_bytes()
    except (zipfile.BadZipFile, zlib.error, KeyError):
        return False


def _unpack(archive: zipfile.ZipFile, scratch: Path, source: Path) -> None:
    archive.extractall(scratch)
    for path in scratch.iterdir():
        path.chmod(0o600)
        flush(path)
    try:
        with Registry(City(scratch)) as registry:
            Edition(registry)
    except DecKGError as error:
        raise InputError(f"{source} does not hold a usable city: {error}") from error
