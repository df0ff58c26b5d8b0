"""The pack, and recommendations from it."""

from datetime import datetime, time
from pathlib import Path

import deckg
from deckg.device import arguments
from deckg.device.base import DeviceBase
from deckg.errors import InputError
from deckg.files import read_at_most
from deckg.geography import Position
from deckg.history.check_ins import closed_places, moment, utc_offset
from deckg.learning.recommender import Pick, Query
from deckg.pack.catalogue import Place
from deckg.pack.format import MAX_PACK_BYTES
from deckg.pack.hours import is_open
from deckg.pack.search import search

MAX_RESULTS = 10_000


class PlacesPart(DeviceBase):
    def install(self, pack: Path | str) -> None:
        """Install a pack from a file. Later packs must be signed by the same key, and no older."""
        self._home.install(read_at_most(arguments.path("pack", pack), MAX_PACK_BYTES))

    def place(self, place_id: str) -> Place:
        """A place of the catalogue, or one of the owner's that has closed."""
        catalogue, place_id = self._home.pack().catalogue, arguments.text("place_id", place_id)
        if catalogue.rows([place_id])[0] < 0 and (closed := closed_places(self._home.store).get(place_id)):
            return closed
        return catalogue.place(catalogue.row(place_id))

    def search(self, text: str, n: int = 10, *, near: Position | None = None) -> list[Place]:
        """Places by id, name, brand or category, whatever the case and accents."""
        catalogue = self._home.pack().catalogue
        rows = search(catalogue, arguments.text("text", text), _count(n), self._near(near))
        return [catalogue.place(row) for row in rows.tolist()]

    def refine(self) -> None:
        """Train on all that the device has. Check-ins and tallies count at once even without it."""
        self._model.refine()

    def recommend(
        self,
        n: int = 10,
        *,
        near: Position | None = None,
        at: datetime | time | None = None,
        category: str | None = None,
        new_only: bool = False,
        open_only: bool = False,
    ) -> list[Pick]:
        """The owner's likeliest next places, best first: `n` of them, if the filters leave that many.

        `near` is (latitude, longitude) and favours what is within a walk of it. `at` defaults to now.
        """
        n, near = _count(n), self._near(near)
        category = None if category is None else arguments.text("category", category)
        catalogue = self._home.pack().catalogue
        when = moment(at, catalogue).astimezone(catalogue.clock)
        check_hours = (lambda hours: is_open(hours, when)) if open_only else None
        query = Query(n, when.timestamp(), utc_offset(when), near, category, new_only, check_hours)
        return self._model.recommender().recommend(query)

    def now(self) -> datetime:
        """The time on the city's clock, which hours and habits follow."""
        return moment(None, self._home.pack().catalogue if self._home.has_pack else None)

    def status(self) -> "deckg.Status":
        from deckg.status import read_status

        return read_status(self._home, self._model)

    def _near(self, near: object) -> Position | None:
        if near is None:
            return None
        engine = self._home.engine()
        if not engine.has_positions:
            raise InputError("this catalogue has no positions, so nothing in it is near anything")
        return arguments.position("near", near, engine.pack.catalogue)


def _count(n: int) -> int:
    if not 1 <= (n := arguments.whole_number("n", n)) <= MAX_RESULTS:
        raise InputError(f"n must be from 1 to {MAX_RESULTS:,}, not {n}")
    return n
