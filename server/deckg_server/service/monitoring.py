"""The pages for the operator's own tools. All that they say of the fleet takes the monitoring token."""

import asyncio
import hmac
import secrets
import ssl
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import get_args

import msgspec
from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from deckg.errors import StoreError
from deckg.files import read_at_most, write_atomically
from deckg_server.city import City
from deckg_server.service.next_round import Stage
from deckg_server.service.registry import Registry
from deckg_server.service.state import ServerState
from deckg_server.service.status import CityStatus, read_status

SHORTEST_TOKEN = 32

_GAUGES = {
    "pack_version": "The version of the pack that is served.",
    "places": "Places in the pack.",
    "devices": "Devices that have joined and are not revoked.",
    "synced": "Devices that have synced at least once.",
    "seen_lately": "Devices that have called in the last two weeks.",
    "revoked": "Devices that are revoked.",
    "open_invites": "Uses that are left of all invites.",
    "districts": "Districts that devices vote among.",
    "tallies": "Tallies that the server holds.",
    "epoch": "The number of the current epoch.",
    "signed_up": "Devices that wait for a circle.",
}


class Monitoring:
    def __init__(self, state: ServerState) -> None:
        self._state, city = state, state.registry.city
        self._token = _token_of(city)
        write_atomically(city.authority_path, ssl.DER_cert_to_PEM_cert(state.authority).encode(), public=True)

    def pages(self) -> list[web.RouteDef]:
        return [web.get("/health", self._health), web.get("/metrics", self._metrics)]

    async def _health(self, request: web.Request) -> web.Response:
        """Without a token it says only that the server works, as a load balancer needs to know."""
        health = {"status": "ok", "pack_version": self._state.build.pack.version}
        try:
            if "Authorization" in request.headers:
                health |= msgspec.to_builtins(await self._status(request))
            else:
                await asyncio.to_thread(self._state.registry.size)
        except StoreError:
            return web.json_response({"status": "the database has failed"}, status=503)
        return web.json_response(health)

    async def _metrics(self, request: web.Request) -> web.Response:
        try:
            metrics = _Metrics(await self._status(request), self._state.listener.answered)
        except StoreError as error:
            raise web.HTTPServiceUnavailable(text="the database has failed\n") from error
        return web.Response(body=generate_latest(metrics), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    async def _status(self, request: web.Request) -> CityStatus:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not hmac.compare_digest(token.encode(errors="replace"), self._token):
            raise web.HTTPUnauthorized(
                text="this takes the city's monitoring token\n", headers={"WWW-Authenticate": "Bearer"}
            )

        def read() -> CityStatus:
            with Registry(self._state.registry.city) as registry:  # its own connection holds up no device
                return read_status(registry, self._state.build.pack, self._state.schedule)

        return await asyncio.to_thread(read)


def _token_of(city: City) -> bytes:
    if not city.token_path.exists():
        write_atomically(city.token_path, f"{secrets.token_urlsafe(32)}\n".encode())
    token = read_at_most(city.token_path, 4096).strip()
    if len(token) < SHORTEST_TOKEN:
        raise StoreError(
            f"{city.token_path} has under {SHORTEST_TOKEN} characters; delete it to get a new one"
        )
    return token


@dataclass(frozen=True)
class _Metrics:
    """Totals over the fleet. No label names a device or an address."""

    status: CityStatus
    answered: Mapping[tuple[str, int], int]

    def collect(self) -> Iterator[Metric]:
        status = self.status
        for name, meaning in _GAUGES.items():
            yield GaugeMetricFamily(f"deckg_{name}", meaning, getattr(status, name))
        yield _gauges("packs_held", "Devices seen lately, by their pack.", "version", status.packs_held)
        stages = {stage: stage == status.stage for stage in get_args(Stage)}
        yield _gauges("stage", "1 for the stage that the next round is in.", "stage", stages)
        if status.due:
            meaning = "When the next round's present wait ends at the latest."
            yield GaugeMetricFamily("deckg_due_timestamp_seconds", meaning, status.due.timestamp())
        calls = CounterMetricFamily("deckg_calls", "Calls since the start.", labels=["call", "status"])
        for (call, code), count in sorted(self.answered.items()):
            calls.add_metric([call, str(code)], count)
        yield calls


def _gauges(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"deckg_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
