"""Where the app and the API are served, and under which names."""

import re
import socket
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from msgspec import Struct

from deckg.errors import InputError, NotReadyError
from deckg.fleet.options import check_listening
from deckg.store import Store

AUTHORITY_FILE = "authority.crt"  # the root certificate: in the device's folder, and beside the app

_LABEL = r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?"
_NAME = re.compile(rf"(?=.{{1,253}}$){_LABEL}(\.{_LABEL})*")


@dataclass(frozen=True)
class Site:
    """Each field is a flag of `deckg serve`. Nothing but loopback is ever served without TLS."""

    host: str = "127.0.0.1"
    port: int = 8737
    names: tuple[str, ...] = ()
    """By which phones reach the device, the first for links. By default `host`, or HOSTNAME.local."""
    certificate: Path | None = None
    """The owner's own, in place of one from the device's authority."""
    key: Path | None = None
    url: str | None = None
    """Of the owner's proxy or tunnel, if phones reach the device through one."""

    def __post_init__(self) -> None:
        check_listening(self.host, self.port)
        for name in self.names:
            if not _NAME.fullmatch(name.lower()):
                raise InputError(f"a name must be such as pi.local or 192.168.1.20, not {name!r}")
        if self.key and not self.certificate:
            raise InputError("a key needs its certificate")
        if self.certificate and not (self.names or self.url):
            raise InputError("with your own certificate, give the --name that it is for")
        if self.url:
            _host_of(self.url)

    @property
    def has_tls(self) -> bool:
        return bool(self.names or self.certificate) or not ip_address(self.host).is_loopback

    @property
    def own_names(self) -> tuple[str, ...]:
        if self.names or not ip_address(self.host).is_unspecified:
            return tuple(name.lower() for name in self.names) or (self.host,)
        machine = re.sub("[^a-z0-9]+", "-", socket.gethostname().lower().partition(".")[0]).strip("-")
        return (f"{machine or 'deckg'}.local",)

    @property
    def answered_names(self) -> tuple[str, ...]:
        return (*self.own_names, _host_of(self.url)) if self.url else self.own_names

    def public_url(self, port: int) -> str:
        if self.url:
            return f"{self.url.rstrip('/')}/"
        return f"{'https' if self.has_tls else 'http'}://{self.own_names[0]}:{port}/"


def is_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True


def _host_of(url: str) -> str:
    try:
        parts = urlsplit(url)
    except ValueError:
        parts = urlsplit("")
    schemes = ("https", "http") if parts.hostname in ("localhost", "127.0.0.1") else ("https",)
    if parts.scheme not in schemes or not parts.hostname or parts.query or parts.fragment:
        raise InputError(f"the URL must be such as https://pi.example.org/, not {url!r}")
    return parts.hostname


class Served(Struct, frozen=True):
    """What the latest `deckg serve` leaves for `deckg connect`."""

    url: str
    fingerprint: str | None = None  # of the device's own authority, if phones must trust it

    @classmethod
    def read(cls, store: Store) -> "Served":
        if (served := store.get("served", cls)) is None:
            raise NotReadyError("start `deckg serve` first, which settles the address that a link leads to")
        return served

    def keep(self, store: Store) -> None:
        if store.get("served", Served) != self:
            store.set("served", self)
