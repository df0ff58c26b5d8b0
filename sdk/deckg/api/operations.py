"""The table from which the routes and the OpenAPI document are made.

An operation is a method of `Device`, or a function that takes one. Its signature gives the request and the
reply, so the API has the library's names and cannot drift from it.
"""

import inspect
import typing
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime, time
from enum import Enum, auto
from functools import cached_property, partial
from typing import Annotated, Any, Literal

import msgspec

from deckg.api import trackers
from deckg.api.importing import import_history
from deckg.device import Device
from deckg.history.stays import Fix
from deckg.home import HomeFolder
from deckg.owner.arguments import MAX_FIXES
from deckg.owner.export import as_csv
from deckg.pack.format import MAX_PACK_BYTES
from deckg.reading.files import TemporaryCopy

MAX_JSON_BYTES = 64 << 10
MAX_TRACK_BYTES = 2 << 20
MAX_IMPORT_BYTES = 2 << 30
MAX_TEXT = 2_000  # characters

Text = Annotated[str, msgspec.Meta(max_length=MAX_TEXT)]
Whole = Annotated[int, msgspec.Meta(ge=-(2**53), le=2**53)]  # what JavaScript and SQLite both hold
_IN_JSON: dict[object, object] = {
    str: Text,
    str | None: Text | None,
    int: Whole,
    int | None: Whole | None,
    datetime | time | None: datetime | None,
}


class Effect(Enum):
    READS = auto()
    LOCKS = auto()  # reads, but under the store's write lock, so it takes its turn among the writes
    ADDS = auto()  # a visit or a place, which a repeat would add again
    DELETES = auto()  # one of those
    SETS = auto()  # a choice. A repeat does no harm, unless a later choice has overtaken it
    SCRUBS = auto()  # deletes, and rewrites the store, which no transaction can hold
    TRACKS = auto()  # adds positions, each of which counts once by itself. A tracker may call it
    WAITS = auto()  # for the network or for long work, beside the other calls. A repeat does no harm


RECEIPTED = (Effect.ADDS, Effect.DELETES, Effect.SETS, Effect.SCRUBS)


class Download(typing.NamedTuple):
    """A reply that is a file."""

    content_type: str
    data: bytes


@dataclass(frozen=True)
class Operation:
    function: Callable[..., Any]
    effect: Effect
    upload_limit: int = 0  # if its first argument is a file: that is the body, and the others are in the URL

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def path(self) -> str:
        return f"/api/v1/{self.name}"

    @property
    def description(self) -> str:
        return inspect.getdoc(self.function) or f"As `Device.{self.name}`."

    @property
    def is_strict(self) -> bool:
        """Tracking apps say much that is of no use here, and some put numbers in quotes."""
        return self.function.__module__ != trackers.__name__

    @property
    def limit(self) -> int:
        """Of a request's body, in bytes."""
        return self.upload_limit or (MAX_TRACK_BYTES if self.effect is Effect.TRACKS else MAX_JSON_BYTES)

    @cached_property
    def arguments(self) -> type[msgspec.Struct]:
        hints = typing.get_type_hints(self.function, include_extras=True)
        parameters = list(inspect.signature(self.function).parameters.values())
        fields = [
            (one.name, _IN_JSON.get(hints[one.name], hints[one.name]), _default(one))
            for one in parameters[2 if self.upload_limit else 1 :]
        ]
        name = f"{self.name.title().replace('_', '')}Arguments"
        return msgspec.defstruct(name, fields, kw_only=True, forbid_unknown_fields=self.is_strict)

    @cached_property
    def reply(self) -> Any:
        return typing.get_type_hints(self.function)["return"]

    def bound(self, arguments: msgspec.Struct) -> Callable[..., Any]:
        """The function with a request's arguments. It still takes the device, and any file."""
        return partial(self.function, **msgspec.structs.asdict(arguments))


def _default(parameter: inspect.Parameter) -> object:
    return msgspec.NODEFAULT if parameter.default is parameter.empty else parameter.default


def install(device: Device, file: TemporaryCopy) -> None:
    """Install a pack. Later packs must be signed by the same key, and no older."""
    with closing(HomeFolder(device.home)) as home, file.open("rb") as pack:
        home.install(pack.read())


def add_positions(device: Device, fixes: Annotated[list[Fix], msgspec.Meta(max_length=MAX_FIXES)]) -> None:
    """Take a tracker's fixes, in any order and any number of times. `history` lists the visits."""
    device.add_positions(fixes)


def export(device: Device, format: Literal["json", "csv"] = "json") -> Download:
    """All that the device holds about its owner, as JSON; or the check-ins alone, as CSV."""
    if format == "json":
        return Download("application/json", device.export())
    with closing(HomeFolder(device.home)) as home:  # `Device.export` would write it to a file
        return Download("text/csv", as_csv(home))


OPERATIONS = [
    Operation(Device.status, Effect.READS),
    Operation(Device.now, Effect.READS),
    # Places
    Operation(install, Effect.WAITS, upload_limit=MAX_PACK_BYTES),
    Operation(Device.place, Effect.READS),
    Operation(Device.search, Effect.READS),
    Operation(Device.recommend, Effect.READS),
    Operation(Device.interpret, Effect.READS),
    Operation(Device.categories, Effect.READS),
    Operation(Device.tags, Effect.READS),
    Operation(Device.map, Effect.READS),
    Operation(Device.map_tile, Effect.READS),
    Operation(Device.refine, Effect.WAITS),
    # The history
    Operation(Device.check_in, Effect.ADDS),
    Operation(Device.history, Effect.READS),
    Operation(Device.undo, Effect.DELETES),
    Operation(import_history, Effect.WAITS, upload_limit=MAX_IMPORT_BYTES),
    Operation(Device.doubts, Effect.READS),
    Operation(Device.settle, Effect.SETS),
    # The owner's say
    Operation(Device.like, Effect.SETS),
    Operation(Device.dislike, Effect.SETS),
    Operation(Device.unrate, Effect.SETS),
    Operation(Device.save, Effect.SETS),
    Operation(Device.unsave, Effect.SETS),
    Operation(Device.opinion, Effect.READS),
    Operation(Device.opinions, Effect.READS),
    Operation(Device.saved, Effect.READS),
    Operation(Device.add_place, Effect.ADDS),
    Operation(Device.added_places, Effect.READS),
    Operation(Device.remove_place, Effect.DELETES),
    # Positions
    Operation(add_positions, Effect.TRACKS),
    Operation(trackers.owntracks, Effect.TRACKS),
    Operation(trackers.overland, Effect.TRACKS),
    Operation(trackers.gpslogger, Effect.TRACKS),
    # Privacy
    Operation(Device.privacy, Effect.LOCKS),
    Operation(Device.limit_epsilon, Effect.SETS),
    Operation(Device.hide, Effect.SETS),
    Operation(Device.unhide, Effect.SCRUBS),
    Operation(Device.forget, Effect.SCRUBS),
    Operation(Device.forget_everything, Effect.SCRUBS),
    Operation(Device.resume, Effect.SETS),
    Operation(export, Effect.LOCKS),
    # The server and other devices
    Operation(Device.join, Effect.WAITS),
    Operation(Device.sync, Effect.WAITS),
    Operation(Device.peers, Effect.READS),
    Operation(Device.offer_pairing, Effect.WAITS),
    Operation(Device.pair, Effect.WAITS),
    Operation(Device.unpair, Effect.SETS),
    # Circles
    Operation(Device.circles, Effect.READS),
    Operation(Device.set_minimum_circle, Effect.SETS),
    Operation(Device.approve_network, Effect.SETS),
    Operation(Device.withdraw_network, Effect.SETS),
]

LEFT_OUT = {
    "close": "The device is open for as long as it serves.",
    "online": "The device is online for as long as it serves.",
    "wait_for_pairing": "No request should last ten minutes. Ask `peers` until the other device is paired.",
}
