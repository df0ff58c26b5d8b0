"""The table `connections`: who may call `deckg serve`. It holds digests, so a copy of it admits nobody."""

import hashlib
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime

from deckg.errors import InputError
from deckg.store import Store

CODE_SECONDS = 600
MAX_NAME = 60


@dataclass(frozen=True)
class Connection:
    name: str
    tracker: bool  # it may only add positions
    waiting: bool  # nobody has opened its link yet
    made: datetime


def add(store: Store, name: str, now: float, *, tracker: bool = False) -> str:
    """Returns a tracker's token, or else a code to `redeem`. It replaces an unused code of that name."""
    if not (name.strip() and name.isprintable() and len(name) <= MAX_NAME):
        raise InputError(f"a connection needs a name of 1 to {MAX_NAME} printable characters")
    secret = _secret()
    with store.transaction():
        if store.value("SELECT 1 FROM connections WHERE name = ? AND NOT waiting", [name]):
            raise InputError(f"{name!r} is connected already; choose another name, or disconnect it first")
        store.query(
            "REPLACE INTO connections (name, tracker, waiting, made, digest) VALUES (?, ?, ?, ?, ?)",
            [name, tracker, not tracker, now, _digest(secret)],
        )
    return secret


def redeem(store: Store, code: str, now: float) -> tuple[str, str] | None:
    """The connection's name and its token, for the first who brings a code in time."""
    token = _secret()
    name = store.value(
        "UPDATE connections SET waiting = 0, digest = ?"
        " WHERE digest = ? AND waiting AND abs(? - made) < ? RETURNING name",
        [_digest(token), _digest(code), now, CODE_SECONDS],
    )
    return None if name is None else (name, token)


def with_token(store: Store, token: str) -> Connection | None:
    return next(iter(_select(store, "WHERE digest = ? AND NOT waiting", _digest(token))), None)


def listed(store: Store, now: float) -> list[Connection]:
    """The oldest first. Links that have expired are left out."""
    return _select(store, "WHERE NOT waiting OR abs(? - made) < ? ORDER BY made", now, CODE_SECONDS)


def remove(store: Store, name: str) -> None:
    if not store.value("DELETE FROM connections WHERE name = ? RETURNING 1", [name]):
        raise InputError(f"there is no connection {name!r}; `deckg connections` lists them")


def _select(store: Store, clause: str, *parameters: object) -> list[Connection]:
    rows = store.query(f"SELECT name, tracker, waiting, made FROM connections {clause}", parameters)
    return [
        Connection(name, bool(tracker), bool(waiting), datetime.fromtimestamp(int(made), UTC).astimezone())
        for name, tracker, waiting, made in rows
    ]


def _secret() -> str:
    """128 bits, in characters that no URL, shell or double click splits."""
    return secrets.token_hex(16)


def _digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode(errors="replace")).digest()
