"""A city in one zip file. It can be taken while the server runs."""

import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from deckg.errors import DecKGError, InputError, StoreError
from deckg.files import flush, locking, make_folder
from deckg.pack.format import unseal
from deckg_server.city import City
from deckg_server.service.registry import DATABASE, Registry
from deckg_server.service.scratch import scratch_folder
from deckg_server.service.served_build import ServedBuild

LABEL = b"DecKG backup, format 1"

_MEMBER = re.compile(r"city\.(key|pack|toml|ids|prior|\d+\.graph)|" + re.escape(DATABASE))


def back_up(city: City, target: Path) -> None:
    """Only its owner can read `target`, since it holds the city's key."""
    try:
        with Registry(city) as registry, scratch_folder(target.parent) as scratch:
            if target.exists() and not _is_backup_of(city, target):
                raise InputError(
                    f"{target} exists and is not an earlier backup of this city; choose another name"
                )
            snapshot, draft = scratch / DATABASE, scratch / "backup"
            try:
                registry.store.query("VACUUM INTO ?", [str(snapshot)])
            except StoreError as error:  # which would blame the database for the target's disk
                raise StoreError(f"cannot back up {city.folder} to {target}: {error.__cause__}") from error
            draft.touch(0o600)
            with zipfile.ZipFile(draft, "w", strict_timestamps=False) as archive:  # decoys hardly compress
                archive.comment = LABEL
                with locking(city.folder):
                    for path in _build_files(city):
                        archive.write(path, path.name)
                archive.write(snapshot, snapshot.name)
                flush(draft)  # the slow part is over before the key goes in
                archive.write(city.key_path, city.key_path.name)
            flush(draft)
            draft.replace(target)
            flush(target.parent)
    except OSError as error:
        raise StoreError(f"cannot back up {city.folder} to {target}: {error.strerror}") from error


def restore(source: Path, city: City) -> None:
    """Into a new or empty folder, and only if the backup loads. A restore that was killed can be repeated.

    Files go straight to their places, so the key is never anywhere else. The pack has another name until
    the rest is checked, and nothing serves or rebuilds the city meanwhile.
    """
    unchecked = City(city.folder)
    unchecked.pack_path = city.restoring_path
    try:
        with zipfile.ZipFile(source) as archive:
            if archive.comment != LABEL or not all(map(_MEMBER.fullmatch, archive.namelist())):
                raise InputError(f"{source} is not a backup that this release of deckg-server wrote")
            with _filling(city):
                for name in archive.namelist():
                    is_pack = name == city.pack_path.name
                    _extract(archive, name, unchecked.pack_path if is_pack else city.folder / name)
                _check(unchecked, source)
                flush(city.folder)
                unchecked.pack_path.replace(city.pack_path)
        flush(city.folder)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(f"{source} is damaged, or not a backup: {error}") from error
    except OSError as error:
        raise StoreError(f"cannot restore {source} to {city.folder}: {error.strerror}") from error


def _build_files(city: City) -> list[Path]:
    remembered = filter(Path.exists, (city.options_path, city.ids_path, city.head_start_path))
    return [city.pack_path, city.graph_path(unseal(city.pack_bytes()).version), *remembered]


def _is_backup_of(city: City, path: Path) -> bool:
    """Another city's backup may hold the only copy of its key."""
    try:
        with zipfile.ZipFile(path) as archive, archive.open(city.key_path.name) as key:
            return archive.comment == LABEL and key.read(1 << 20) == city.key_path.read_bytes()
    except (zipfile.BadZipFile, zlib.error, KeyError):
        return False


@contextmanager
def _filling(city: City) -> Iterator[None]:
    """The city's folder, marked as being restored. If the block fails, nothing of the backup stays."""
    folder, is_new = city.folder, not city.folder.exists()
    make_folder(folder)
    with locking(city.folder):
        if any(folder.iterdir()) and not city.restoring_path.exists():
            raise InputError(f"{folder} is not empty; restore into a new folder")
        _remove_members(folder)
        city.restoring_path.touch(0o600)
        flush(folder)
        try:
            yield
        except BaseException:
            _remove_members(folder)
            city.restoring_path.unlink(missing_ok=True)
            if is_new:
                folder.rmdir()
            raise


def _remove_members(folder: Path) -> None:
    for path in folder.iterdir():
        if _MEMBER.fullmatch(path.name.partition("-")[0]):  # SQLite adds server.db-wal and others
            path.unlink()


def _extract(archive: zipfile.ZipFile, name: str, path: Path) -> None:
    path.touch(0o600)
    with archive.open(name) as member, path.open("wb") as file:
        shutil.copyfileobj(member, file)
    flush(path)


def _check(city: City, source: Path) -> None:
    try:
        if not (city.folder / DATABASE).exists():
            raise StoreError(f"it has no {DATABASE}")
        with Registry(city) as registry:
            ServedBuild(registry).read_all()
    except DecKGError as error:
        raise InputError(f"{source} does not hold a usable city: {error}") from error
