"""`Device`, the SDK's one entry point.

The importer, certificates and the network are loaded on first use, so that recommending starts without them.
"""

from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager, closing
from datetime import datetime, time
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Self

import deckg
from deckg import fleet, history, net, owner
from deckg.errors import InputError
from deckg.files import read_at_most
from deckg.geography import Position, middle
from deckg.history import doubts, forgetting, say
from deckg.history.forgetting import Forgotten
from deckg.history.naming import own_place, place_to_visit, search_added, unlisted_places
from deckg.history.say import Opinion
from deckg.home import DEFAULT_HOME, HomeFolder
from deckg.learner import Learner
from deckg.owner import arguments
from deckg.owner.narrowing import narrowed
from deckg.pack.catalogue import Catalogue, Place
from deckg.pack.format import MAX_PACK_BYTES
from deckg.pack.hours import OpenAt
from deckg.pack.street_map import MapOutline, Shape
from deckg.protocol.link import Address, Link
from deckg.ranking.recommender import Pick, Query
from deckg.reading.files import File
from deckg.search import requests
from deckg.search.fitting import fit
from deckg.search.interpretation import Interpretation
from deckg.store import added_places, check_ins, learning, marks, opinions
from deckg.store.check_ins import CheckIn

if TYPE_CHECKING:  # at run time, their packages load these modules when a method first names them
    import deckg.fleet.client
    import deckg.fleet.membership
    import deckg.fleet.online_process
    import deckg.fleet.presence
    import deckg.history.importer
    import deckg.history.placing
    import deckg.history.tracking
    import deckg.net.background
    import deckg.net.networks
    import deckg.owner.export
    import deckg.owner.report
    import deckg.owner.status


class Device:
    """One owner's recommender, kept in the folder `home`.

    It is safe to use from several threads, and from several processes on one folder.
    """

    def __init__(self, home: Path | str = DEFAULT_HOME) -> None:
        self._open(HomeFolder(arguments.path("home", home)))

    def _open(self, home: HomeFolder) -> None:
        self.home, self._home, self._store, self._learner = home.folder, home, home.store, Learner(home)

    def close(self) -> None:
        self._home.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def status(self) -> "deckg.Status":
        return owner.status.read_status(self._home, self._learner)

    def now(self) -> datetime:
        """The time on the city's clock, which hours and habits follow."""
        return arguments.moment(None, self._catalogue_if_any())

    def _catalogue_if_any(self) -> Catalogue | None:
        return pack.catalogue if (pack := self._home.current_pack()) else None

    # The city and its places

    def install(self, pack: Path | str) -> None:
        """Install a pack from a file. Later packs must be signed by the same key, and no older."""
        self._home.install(read_at_most(arguments.path("pack", pack), MAX_PACK_BYTES))

    def place(self, place_id: str) -> Place:
        """A place of the catalogue, one that the owner has added, or one of the owner's that has closed."""
        catalogue, place_id = self._home.pack().catalogue, arguments.text("place_id", place_id)
        if catalogue.rows([place_id])[0] < 0 and (unlisted := unlisted_places(self._store).get(place_id)):
            return unlisted
        return catalogue.place(catalogue.row(place_id))

    def search(self, text: str, n: int = 10, *, near: Position | None = None) -> list[Place]:
        """Places by id, or by words that all hold of them. Of a chain, the owner's branch comes first."""
        (catalogue, index), text = self._home.searchable(), arguments.text("text", text)
        own = catalogue.rows(check_ins.places(self._store))
        rows = requests.look_up(catalogue, index, text, arguments.count(n), self._near(near), own)
        return [*search_added(self._store, text), *map(catalogue.place, rows.tolist())][:n]

    def interpret(self, query: str) -> Interpretation:
        """How `recommend` reads this query."""
        return fit(*self._home.searchable(), arguments.text("query", query)).interpretation

    def categories(self) -> dict[str, int]:
        """The city's categories, with the number of places in each, the commonest first."""
        catalogue, index = self._home.searchable()
        return requests.counted(index, catalogue.categories)

    def tags(self) -> dict[str, int]:
        """The city's tags, with the number of places that have each, the commonest first."""
        catalogue, index = self._home.searchable()
        return requests.counted(index, catalogue.tag_labels)

    def map(self) -> MapOutline:
        """Where the city is, and whom to credit for its streets."""
        pack = self._home.pack()
        return MapOutline(
            middle(pack.catalogue.lat, pack.catalogue.lon),
            pack.street_map.credit if pack.street_map else None,
        )

    def map_tile(self, zoom: int, x: int, y: int) -> list[Shape]:
        """The streets, water and parks of one square of the map, numbered as on web maps."""
        tile = map(arguments.whole_number, ("zoom", "x", "y"), (zoom, x, y))
        return street_map.tile(*tile) if (street_map := self._home.pack().street_map) else []

    # Recommending

    def recommend(
        self,
        n: int = 10,
        *,
        query: str | None = None,
        like: str | None = None,
        near: Position | None = None,
        within: float | None = None,
        at: datetime | time | None = None,
        category: str | None = None,
        new_only: bool = False,
        open_only: bool = False,
        together: str | None = None,
    ) -> list[Pick]:
        """The owner's likeliest next places, best first: `n` of them, if the filters leave that many.

        `query` is a request in words, and `like` a place's id or name. `near` is (latitude, longitude) and
        favours what is within a walk of it; `within` sets a limit in metres. `at` defaults to now.
        `together` names a paired device, and finds places for both owners.
        """
        n, near, catalogue = arguments.count(n), self._near(near), self._home.pack().catalogue
        category = arguments.optional_text("category", category)
        when = arguments.moment(at, catalogue).astimezone(catalogue.clock)
        if together is not None:
            learning.require_gradient(self._store, together := arguments.device_name(together))
        asked = Query(
            n,
            when.timestamp(),
            check_ins.utc_offset(when),
            near,
            category,
            new_only,
            OpenAt(catalogue, when),
            open_only,
            together=together,
        )
        asked = narrowed(self._home, asked, query, like, within)
        return [] if asked.allows_nothing else self._learner.recommender().recommend(asked)

    def refine(self) -> None:
        """Train on all that the device has. Check-ins and tallies count at once even without it."""
        self._learner.refine()

    def _near(self, near: object) -> Position | None:
        if near is None:
            return None
        if not (indexed := self._home.indexed()).has_positions:
            raise InputError("this catalogue has no positions, so nothing in it is near anything")
        return arguments.position("near", near, indexed.catalogue)

    # The history

    def check_in(
        self,
        place_id: str | None = None,
        *,
        at: datetime | time | None = None,
        position: Position | None = None,
    ) -> CheckIn:
        """Record a visit to a place, given by id or name, or to a (latitude, longitude).

        It is on disk when this returns. A bare position is matched to a place if that leaves little doubt.
        """
        with self._store.transaction():
            catalogue = self._catalogue_if_any()
            when = arguments.moment(at, catalogue)
            if position is not None:
                position = arguments.position("position", position, catalogue)
            if place_id is not None:
                catalogue = catalogue or self._home.pack().catalogue  # which says that there is none
                place = place_to_visit(self._store, catalogue, arguments.text("place_id", place_id), position)
                position = position or place.position
                number = check_ins.add(self._store, place.id, position, when)
                return CheckIn(number, place.id, place.name, position, when)
            if position is None:
                raise InputError("a check-in needs a place or a position")
            number = history.placing.store_position(self._store, catalogue, position, when)
            return check_ins.get(self._store, catalogue, number)

    def history(self, n: int | None = None) -> list[CheckIn]:
        """The latest `n` check-ins, or all of them, the latest first."""
        if n is not None and (n := arguments.whole_number("n", n)) < 0:
            raise InputError(f"cannot list {n} check-ins")
        return check_ins.latest(self._store, self._catalogue_if_any(), n)

    def undo(self, check_in_id: int | None = None) -> CheckIn:
        """Delete a check-in (by default the one added last) and what was learned from it."""
        if check_in_id is not None:
            check_in_id = arguments.whole_number("check_in_id", check_in_id)
        with self._store.transaction():
            return forgetting.undo(self._store, self._catalogue_if_any(), check_in_id)

    # Other apps and trackers

    def import_history(
        self,
        *paths: File | str,
        time_zone: str | None = None,
        day_first: bool | None = None,
        columns: Mapping[str, str] | None = None,
        person: str | None = None,
    ) -> "deckg.Imported":
        """Add the visits in exports, tracks and tables, or in folders and archives of them: all or none.

        The options are for CSV: the zone of times without an offset (by default that of each visit), the
        order in dates such as 03/04/2024, headings to use (`{"time": "Arrived"}`), and whose rows to take.
        """
        files = [arguments.file("each file to import", path) for path in paths]
        reading = history.importer.Reading(
            arguments.zone("time_zone", time_zone) if time_zone else None,
            day_first,
            arguments.headings("columns", columns or {}),
            arguments.optional_text("person", person),
        )
        self._store.check_open()
        with closing(HomeFolder(self.home, self._home.pack_file)) as home:  # so that no other thread waits
            return history.importer.import_files(home.store, home.transaction, files, reading)

    def add_positions(self, fixes: "Iterable[deckg.Fix]") -> list[CheckIn]:
        """Take a tracker's fixes, in any order and any number of times. Gives the visits that they add.

        They are on disk when this returns. Stays are kept and matched to places, and the track is not kept.
        """
        track = arguments.track("fixes", fixes, self._catalogue_if_any())
        with self._store.transaction():
            return history.tracking.add_track(self._store, self._catalogue_if_any(), track)

    def doubts(self, *, everything: bool = False) -> "list[deckg.Doubt]":
        """Imported places that await the owner's word, the most visited first; or all imported places."""
        return doubts.listed(self._store, self._home.pack().catalogue, everything)

    def settle(self, doubt_id: int, place_id: str | None) -> None:
        """Say which place a doubt is, by id or name, or that it is none. This holds for later imports too."""
        with self._home.transaction() as catalogue:
            if place_id is not None:
                place_id = place_to_visit(self._store, catalogue, arguments.text("place_id", place_id)).id
            if doubts.settle(self._store, doubt_id, place_id):
                forgetting.unlearn(self._store)

    # The owner's say. A place is given by id or name, and saying a thing twice changes nothing.

    def like(self, place_id: str) -> Opinion:
        """Get more places like this one."""
        return self._say(place_id, lambda place: say.rate(self._store, place, True))

    def dislike(self, place_id: str) -> Opinion:
        """Never be offered this place, get fewer like it, and keep it out of later messages."""
        return self._say(place_id, lambda place: say.rate(self._store, place, False))

    def unrate(self, place_id: str) -> Opinion:
        """Take back a like or a dislike."""
        return self._say(place_id, lambda place: say.rate(self._store, place, None))

    def save(self, place_id: str, note: str | None = None) -> Opinion:
        """Keep a place for later. A `note` replaces the earlier one, and "" deletes it."""
        note = arguments.optional_text("note", note)
        return self._say(place_id, lambda place: say.save(self._store, place, note))

    def unsave(self, place_id: str) -> Opinion:
        """Take a place off the saved list, and delete its note."""
        return self._say(place_id, lambda place: say.unsave(self._store, place))

    def _say(self, place_id: str, change: Callable[[str], None]) -> Opinion:
        with self._home.transaction() as catalogue:
            place_id = say.meant(self._store, catalogue, arguments.text("place_id", place_id))
            change(place_id)
            return say.read(self._store, catalogue, [place_id])[0]

    def opinion(self, place_id: str) -> Opinion:
        """Whether a place is liked, disliked or saved."""
        catalogue = self._home.pack().catalogue
        place_id = say.meant(self._store, catalogue, arguments.text("place_id", place_id))
        return say.read(self._store, catalogue, [place_id])[0]

    def opinions(self) -> list[Opinion]:
        """Every place that is liked, disliked or saved."""
        return say.read(self._store, self._home.pack().catalogue, opinions.places(self._store))

    def saved(self) -> list[Opinion]:
        """The saved places, the latest first."""
        return [opinion for opinion in self.opinions() if opinion.saved_at]

    def add_place(self, name: str, position: Position, category: str | None = None) -> Place:
        """Add a place that the catalogue lacks. Neither it nor its visits are ever sent."""
        category = arguments.optional_text("category", category)
        with self._home.transaction() as catalogue:
            position = arguments.position("position", position, catalogue)
            return say.add_place(self._store, catalogue, arguments.text("name", name), position, category)

    def added_places(self) -> list[Place]:
        return list(added_places.by_id(self._store).values())

    def remove_place(self, place_id: str) -> Place:
        """Take back `add_place`. Its check-ins stay, by position alone; `forget` erases those too."""
        with self._home.transaction() as catalogue:
            place_id = say.meant(self._store, catalogue, arguments.text("place_id", place_id))
            return say.remove_place(self._store, place_id)

    # Privacy

    def privacy(self) -> "deckg.PrivacyReport":
        """Everything about the history that has left the device, to whom, and the ε spent."""
        return owner.report.read_report(self._home)

    def limit_epsilon(self, epsilon: float) -> None:
        """Set the most that any place may pay in the device's life, from 0 (nothing is shared) to 4."""
        self._home.ledger.limit(arguments.of_type("epsilon", epsilon, Real, "a number"))

    def hide(self, place: str) -> str:
        """Keep a place, visited yet or not, out of all that is sent from now on. Returns its id."""
        with self._home.transaction() as catalogue:
            place_id = own_place(self._store, catalogue, arguments.text("place", place)).id
            marks.hide(self._store, place_id)
        return place_id

    def unhide(self, place: str) -> str:
        """Let a hidden or forgotten place count again. A sensitive one never does. Returns its id."""
        with self._home.transaction() as catalogue:
            place_id = forgetting.unhide(self._store, catalogue, arguments.text("place", place))
        self._store.scrub()
        return place_id

    def forget(self, place: str) -> Forgotten:
        """Erase every visit to a place and what was learned from it, and keep it out of imports and messages.

        `place` is an id, or a name as the history shows it.
        """
        with self._home.transaction() as catalogue:
            forgotten = forgetting.forget(self._store, catalogue, arguments.text("place", place))
        self._store.scrub()
        return forgotten

    def forget_everything(self) -> Forgotten:
        """Erase the whole history. The device still learns and recommends, but never shares again."""
        with self._store.in_bulk(), self._store.transaction():
            forgotten = forgetting.forget_history(self._store)
            self._home.ledger.end()
        self._store.scrub()
        return forgotten

    def resume(self, *, moved: bool = False) -> None:
        """Let a device that is taken for a copy contribute again, with the places it visits from now on.

        `moved` vouches that this is the latest copy and the only one in use, so no place is written off.
        """
        self._home.ledger.resume(moved=moved)

    def export(self, path: Path | str | None = None, *, overwrite: bool = False) -> bytes:
        """All that the device holds about its owner, as JSON; for a path in .csv, the check-ins alone.

        It is also written to `path`, for its owner's eyes only. It holds no private key.
        """
        file = None if path is None else arguments.path("path", path)
        return owner.export.export(self._home, self._learner, file, overwrite)

    # Going online

    def join(self, link: str) -> None:
        """Get a certificate and the pack. This sends nothing about the history, and is safe to repeat."""
        fleet.client.join(self._home, Link.parse(arguments.text("link", link)))

    def sync(self) -> "deckg.Synced":
        """Send decoys and a vote for the places that have fed no sync; get a sub-graph and neighbours."""
        return fleet.client.sync(self._home)

    @asynccontextmanager
    async def online(self, options: "deckg.Options | None" = None) -> AsyncIterator[Address | None]:
        """Find peers, sync, exchange and refine while the block lasts, on threads of their own.

        Gives the address at which it starts to listen, or None if it has not joined or its disk is full.
        """
        chosen = arguments.of_type("options", options or deckg.Options(), deckg.Options, "a deckg.Options")

        def start() -> AbstractAsyncContextManager[Address | None]:
            from deckg.online import online  # slow to load, so not on the host's loop

            return online(self._home, self._learner, chosen)

        async with net.background.in_background(start) as address:
            yield address

    # Pairing

    def peers(self) -> "list[deckg.Peer]":
        """The devices within reach, if this one is online in any process, and all that are paired."""
        return owner.status.read_peers(self._home)

    def offer_pairing(self) -> "deckg.PairingOffer":
        """Consent to pair with whoever gives the code to `pair`: one device, within ten minutes."""
        return fleet.online_process.offer_pairing(self._home)

    def wait_for_pairing(self) -> str:
        """The name of the device that takes the offer. An interrupt withdraws the offer."""
        return fleet.online_process.wait_for_pairing(self._home)

    def pair(self, name: str, code: str) -> None:
        """Take another device's offer. Paired devices show each other their owners' places."""
        offer = deckg.PairingOffer(arguments.device_name(name), arguments.text("code", code))
        fleet.online_process.ask(self._home, fleet.presence.ACCEPT, offer)

    def unpair(self, name: str) -> None:
        """Stop the exchange, and drop the peer's gradient and what was learned from it."""
        learning.end_pairing(self._store, arguments.device_name(name))

    # Circles

    def circles(self) -> "deckg.Circles":
        """The owner's choices, and what the device is doing or waiting for."""
        return owner.status.read_circles(self._home)

    def set_minimum_circle(self, size: int) -> None:
        """Join no smaller circle, and take no tally from a smaller LAN circle.

        The privacy promise holds while fewer than a third of a circle side with its collector, so a
        small circle takes few accomplices to break.
        """
        fleet.membership.set_minimum(self._store, arguments.whole_number("size", size))

    def approve_network(self, subnet: str | None = None) -> str:
        """Allow LAN circles on a network that the device is on now, and give its name.

        The server learns which devices were in such a circle. The rest of the fleet does not.
        """
        name = net.networks.choose(arguments.optional_text("subnet", subnet))
        fleet.membership.approve(self._store, name)
        return name

    def withdraw_network(self, subnet: str | None = None) -> None:
        """End the approval of one network, or of all."""
        fleet.membership.withdraw(self._store, subnet)
