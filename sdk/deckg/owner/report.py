"""Everything about the history that has left the device, read back from the ledger."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from deckg import wire
from deckg.arrays import positions
from deckg.home import HomeFolder
from deckg.pack.format import Pack
from deckg.privacy.mechanisms import Kind
from deckg.protocol.disclosures import SyncRequest
from deckg.store import Store, check_ins, marks, messages, sources


@dataclass(frozen=True)
class Message:
    kind: Kind
    at: datetime  # when it was made; it may have been sent later, or never
    recipient: str | None  # None if another copy of this device sent it
    places: list[str]  # the owner's places that paid for it; the recipient cannot read them
    epsilon: float  # the most that one of them paid
    district: str | None  # a sync's vote
    decoys: list[str]  # a sync's decoys, as far as the installed pack has them


@dataclass(frozen=True)
class Confidant:
    """A device that is or was paired, and was sent gradients."""

    peer: str
    name: str
    gradients: int
    first_at: datetime
    last_at: datetime
    places: list[str]  # that it could read in them, but for those forgotten since
    forgotten: int  # how many those are


@dataclass(frozen=True)
class PrivacyReport:
    epsilon_spent: float  # by the place that has paid most
    epsilon_limit: float
    copy: str | None  # why the device is taken for a copy, and spends nothing until it is resumed
    ended: bool  # everything was forgotten, so it never spends again
    messages: list[Message]
    confidants: list[Confidant]
    waiting: list[str]  # places that will feed a later message
    hidden: list[str]
    sensitive: list[str]
    unconfirmed: list[str]
    unclear: list[str]  # of a kind that nobody has vouched for, or next door to a namesake
    forgotten: int  # places that are kept out of imports and messages


def read_report(home: HomeFolder) -> PrivacyReport:
    store, ledger = home.store, home.ledger
    with store.transaction():
        pack = home.current_pack()
        visited = check_ins.places(store)
        waiting, sensitive, unclear = [], [], []
        if pack:
            catalogue, private = pack.catalogue, sources.private_places(store)
            unspent = np.union1d(ledger.unspent(pack, "sync"), ledger.unspent(pack, "tally"))
            waiting = sorted(catalogue.ids[row] for row in unspent)
            for place_id, row in zip(visited, catalogue.rows(visited), strict=True):
                if place_id in private or (row >= 0 and catalogue.sensitive[row]):
                    sensitive.append(place_id)
                elif row >= 0 and catalogue.withheld[row]:
                    unclear.append(place_id)
        return PrivacyReport(
            epsilon_spent=round(ledger.epsilon_spent(), 6),
            epsilon_limit=round(ledger.budget.total, 6),
            copy=reason.value if (reason := ledger.copy_reason()) else None,
            ended=ledger.ended,
            messages=_messages(store, pack),
            confidants=_confidants(store),
            waiting=waiting,
            hidden=marks.hidden(store),
            sensitive=sensitive,
            unconfirmed=sorted(set(visited).difference(check_ins.places(store, confirmed=True))),
            unclear=unclear,
            forgotten=marks.ForgottenMarks(store).count(),
        )


def _messages(store: Store, pack: Pack | None) -> list[Message]:
    places, prices = defaultdict(list), dict[int | None, float]()
    for place_id, message, price in messages.charges(store):
        places[message].append(place_id)
        prices[message] = max(prices.get(message, 0.0), round(price, 6))
    return [
        Message(kind, _time(at), recipient, places[number], prices.get(number, 0.0), *_contents(body, pack))
        for number, kind, at, recipient, body in messages.listed(store)
    ]


def _contents(body: bytes | None, pack: Pack | None) -> tuple[str | None, list[str]]:
    if body is None or pack is None:
        return None, []
    request = wire.decode(body, SyncRequest)
    rows = positions(pack.catalogue.keys, request.decoy_keys)
    return _district(request, pack), [pack.catalogue.ids[row] for row in rows[rows >= 0]]


def _district(request: SyncRequest, pack: Pack) -> str:
    first, end = request.vote
    if request.pack_version != pack.version:
        return f"cells {first} to {end - 1} of pack version {request.pack_version}"
    if end - first == pack.districts.most:
        return "the whole city"
    catalogue, cells = pack.catalogue, pack.districts.cells
    inside = (cells >= first) & (cells < end)
    located = inside & catalogue.located
    area = f"an area of {np.count_nonzero(inside):,} places"
    if not located.any():
        return area
    return f"{area} around {np.median(catalogue.lat[located]):.3f},{np.median(catalogue.lon[located]):.3f}"


def _confidants(store: Store) -> list[Confidant]:
    return [
        Confidant(peer, name, gradients, _time(first), _time(last), messages.confided(store, peer), forgotten)
        for peer, name, gradients, first, last, forgotten in messages.confidants(store)
    ]


def _time(seconds: float) -> datetime:
    return datetime.fromtimestamp(round(seconds), UTC).astimezone()
