"""Addresses, and the one link with which a device joins a city."""

import base64
import hashlib
import re
from typing import Annotated, Self
from urllib.parse import urlsplit

from msgspec import Meta, Struct

from deckg.errors import InputError, LinkError

SERVER_PORT = 8470
TOKEN_BYTES = 20

Port = Annotated[int, Meta(ge=1, le=65535)]

_HOST = re.compile(r"([\w-]{1,63}\.)*[\w-]{1,63}|[0-9a-f]*:[0-9a-f:.]+", re.ASCII)
_LINK = re.compile(r"deckg://(?P<address>[^/]+)/v(?P<format>\d+)/(?P<rest>.*)")
_SECRETS = re.compile(r"(?P<fingerprint>[a-z2-7]{52})/(?P<token>[a-z2-7]{32})/?")


def spell(data: bytes) -> str:
    """Lower-case base 32, which neither a shell nor a host name treats specially."""
    return base64.b32encode(data).decode().rstrip("=").lower()


def fingerprint(data: bytes) -> str:
    return spell(hashlib.sha256(data).digest())


class Address(Struct, frozen=True, array_like=True):
    host: str
    port: Port

    @classmethod
    def parse(cls, text: str, default_port: int | None = None) -> Self:
        """From HOST:PORT or https://HOST:PORT, where the scheme implies port 443."""
        try:
            parts = urlsplit(text if "://" in text else f"//{text}")
            host, port = parts.hostname or "", parts.port or (443 if parts.scheme else default_port)
            plain = parts.scheme in ("", "https") and parts.path in ("", "/") and not parts.username
            if plain and port and _HOST.fullmatch(host):
                return cls(host, port)
        except ValueError:
            pass
        raise InputError(f"{text[:80]!r} is not an address such as 192.168.1.20:{SERVER_PORT}")

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class Link(Struct, frozen=True):
    address: Address
    fingerprint: str  # of the city's public key
    token: str

    @classmethod
    def parse(cls, text: str) -> Self:
        """Errors never quote the link, since its token is a secret."""
        # Mail wraps a link or puts it in brackets, and QR codes prefer capitals.
        link = _LINK.fullmatch("".join(text.split()).strip("<>\"'").lower())
        if link is None:
            raise LinkError("this is not a join link; `deckg-server invite` prints one, starting deckg://")
        if link["format"] != "1":
            raise LinkError("the link has a format that this release cannot read; upgrade deckg")
        if (secrets := _SECRETS.fullmatch(link["rest"])) is None:
            raise LinkError("the link is cut short or mistyped; copy all of it")
        try:
            return cls(Address.parse(link["address"]), secrets["fingerprint"], secrets["token"])
        except InputError as error:
            raise LinkError(f"the link is damaged: {error}") from error

    def __str__(self) -> str:
        return f"deckg://{self.address}/v1/{self.fingerprint}/{self.token}"
