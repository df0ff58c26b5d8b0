"""What `deckg connect` hands to a phone: a link for the app, or the settings of a tracking app."""

import base64
import time
from dataclasses import dataclass, field
from urllib.parse import quote, urlencode

import msgspec

from deckg.api.site import AUTHORITY_FILE, Served
from deckg.store import Store, connections

TRACKERS = ("owntracks", "overland", "gpslogger")

_OWNTRACKS_HTTP_MODE = 3
_GPSLOGGER_BODY = '{"lat":%LAT,"lon":%LON,"timestamp":%TIMESTAMP,"acc":%ACC}'


@dataclass(frozen=True)
class Admission:
    url: str  # of the app, or to which the tracker posts
    authority: str | None  # where the root certificate is, if the phone must trust it first
    fingerprint: str | None
    link: str | None = None  # that opens the app, or sets the tracker up
    code: str | None = None  # in the app's link, to trade for a token
    token: str | None = None  # a tracker's
    settings: dict[str, str] = field(default_factory=dict)  # the tracker's, to type in


def admit(store: Store, name: str, tracker: str | None) -> Admission:
    """`tracker` is one of `TRACKERS`, or None for a phone or program that may do everything."""
    served = Served.read(store)
    trust = served.fingerprint and served.url + AUTHORITY_FILE, served.fingerprint
    secret = connections.add(store, name, time.time(), tracker=tracker is not None)
    if tracker is None:
        return Admission(served.url, *trust, link=f"{served.url}#{secret}", code=secret)
    url = f"{served.url}api/v1/{tracker}"
    link, settings = _setup(tracker, url, secret)
    return Admission(url, *trust, link=link, token=secret, settings=settings)


def _setup(tracker: str, url: str, token: str) -> tuple[str | None, dict[str, str]]:
    if tracker == "owntracks":
        login = {"auth": True, "username": "deckg", "password": token}
        configuration = {"_type": "configuration", "mode": _OWNTRACKS_HTTP_MODE, "url": url, **login}
        inline = quote(base64.b64encode(msgspec.json.encode(configuration)), safe="")
        settings = {"Mode": "HTTP", "URL": url, "Username": "deckg", "Password": token}
        return f"owntracks:///config?inline={inline}", settings
    if tracker == "overland":
        link = f"overland://setup?{urlencode({'url': url, 'token': token})}"
        return link, {"Endpoint": url, "Access token": token}
    headers = f"Authorization: Bearer {token}"
    return None, {"URL": url, "HTTP Method": "POST", "HTTP Headers": headers, "HTTP Body": _GPSLOGGER_BODY}
