"""Listening for the owner's phone and programs, with a certificate that stays current."""

import asyncio
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from datetime import UTC, datetime
from pathlib import Path

from aiohttp import web

from deckg.api.authority import Authority
from deckg.api.routes import application
from deckg.api.site import AUTHORITY_FILE, Served, Site
from deckg.device import Device
from deckg.errors import InputError, StoreError
from deckg.files import read_at_most, write_atomically
from deckg.home import HomeFolder
from deckg.net.acceptor import Acceptor
from deckg.net.background import log, repeat, running
from deckg.net.tls import as_file
from deckg.store import Store

CONNECTIONS = 64
HEADER_BYTES = 8 << 10  # other programs' cookies for the same host come along
RENEW_SECONDS = 60  # between looks at the clock, or at the owner's files


@asynccontextmanager
async def serve(device: Device, site: Site) -> AsyncIterator[str]:
    """Serve the app and the API while the block lasts. Gives the app's URL."""
    with closing(HomeFolder(device.home)) as home:
        app, acceptor = application(device, names=site.answered_names), Acceptor(None, CONNECTIONS)
        certificates, fingerprint = _Certificates(site, home.store, acceptor), None
        certificates.renew()
        if authority := certificates.authority:
            _publish(authority, app, device.home)
            fingerprint = None if site.url else authority.fingerprint
        renewing = repeat(lambda: asyncio.to_thread(certificates.renew), RENEW_SECONDS)
        async with (
            running([renewing]),
            acceptor.accepting(app, site.host, site.port, HEADER_BYTES) as address,
        ):
            served = Served(site.public_url(address.port), fingerprint)
            try:
                served.keep(home.store)
            except StoreError as error:  # a full disk must not keep the owner from making room
                log.warning("%s", error)
            yield served.url


class _Certificates:
    def __init__(self, site: Site, store: Store, acceptor: Acceptor) -> None:
        self._site, self._store, self._acceptor = site, store, acceptor
        self._in_use: tuple[bytes, bytes] | None = None
        self.authority: Authority | None = None

    def renew(self) -> None:
        """If it fails, the last certificate stays in use."""
        if not self._site.has_tls or (current := self._current()) == self._in_use:
            return
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        try:
            if self._site.certificate:
                context.load_cert_chain(self._site.certificate, self._site.key, password="")
            else:
                with as_file(current[0]) as chain, as_file(current[1]) as key:
                    context.load_cert_chain(chain, key)
        except OSError as error:
            raise InputError(
                f"{self._site.certificate} and its key must be PEM, belong together and have no password"
            ) from error
        self._acceptor.context, self._in_use = context, current

    def _current(self) -> tuple[bytes, bytes]:
        """The chain of certificates, and the key."""
        if certificate := self._site.certificate:
            return read_at_most(certificate, 1 << 20), read_at_most(self._site.key or certificate, 1 << 20)
        # Each set of names keeps its authority, so that a slip in --name loses no phone's trust.
        names = tuple(sorted(set(self._site.own_names)))
        setting = f"authority {' '.join(names)}"
        stored = self._store.get(setting, Authority)
        authority = (stored or Authority.create(names)).renewed(datetime.now(UTC))
        if stored is None:
            log.info("made an authority for %s; `deckg connect` says how to trust it", ", ".join(names))
        if authority != stored:
            try:
                self._store.set(setting, authority)
            except StoreError:
                if stored is None:
                    raise
        self.authority = authority
        return authority.server + authority.issuer, authority.server_key


def _publish(authority: Authority, app: web.Application, folder: Path) -> None:
    """The root certificate: for phones to fetch, and for programs on the device."""

    async def send(request: web.Request) -> web.Response:
        return web.Response(body=authority.root_der, content_type="application/x-x509-ca-cert")

    app.router.add_get(f"/{AUTHORITY_FILE}", send)
    path = folder / AUTHORITY_FILE
    if not path.exists() or path.read_bytes() != authority.root:
        write_atomically(path, authority.root, public=True)
