"""The owner's check-ins."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, time
from pathlib import Path

import deckg
from deckg.device import arguments
from deckg.device.base import DeviceBase
from deckg.errors import InputError
from deckg.history import check_ins
from deckg.history.check_ins import CheckIn
from deckg.history.naming import find_place
from deckg.pack.catalogue import Catalogue
from deckg.privacy.forgetting import drop_descriptions


class HistoryPart(DeviceBase):
    def check_in(
        self,
        place_id: str | None = None,
        *,
        at: datetime | time | None = None,
        position: tuple[float, float] | None = None,
    ) -> CheckIn:
        """Record a visit to a place, given by id or name, or to a (latitude, longitude).

        It is on disk when this returns. A bare position is matched to a place if that leaves little doubt.
        """
        store = self._home.store
        with store.transaction():
            catalogue = self._catalogue_if_any()
            when = check_ins.moment(at, catalogue)
            if position is not None:
                position = arguments.position("position", position, catalogue)
            if place_id is not None:
                catalogue = catalogue or self._home.pack().catalogue  # which says that there is none
                place = find_place(catalogue, arguments.text("place_id", place_id), position)
                if position is None and place.lat is not None and place.lon is not None:
                    position = place.lat, place.lon
                number = check_ins.add(store, place.id, position, when)
                return CheckIn(number, place.id, place.name, position, when)
            if position is None:
                raise InputError("a check-in needs a place or a position")

            from deckg.history.importing.importer import store_position

            return check_ins.get(store, catalogue, store_position(store, catalogue, position, when))

    def history(self, n: int | None = None) -> list[CheckIn]:
        """The latest `n` check-ins, or all of them, the latest first."""
        if n is not None and (n := arguments.whole_number("n", n)) < 0:
            raise InputError(f"cannot list {n} check-ins")
        return check_ins.latest(self._home.store, self._catalogue_if_any(), n)

    def undo(self, check_in_id: int | None = None) -> CheckIn:
        """Delete a check-in (by default the one added last) and what was learned from it."""
        store, catalogue = self._home.store, self._catalogue_if_any()
        if check_in_id is not None:
            check_in_id = arguments.whole_number("check_in_id", check_in_id)
        with store.transaction():
            undone = check_ins.get(store, catalogue, check_in_id)
            check_ins.remove(store, undone.id)
            drop_descriptions(store)
            self._model.unlearn()
        return undone

    def import_history(
        self,
        *paths: Path | str,
        time_zone: str | None = None,
        day_first: bool | None = None,
        columns: Mapping[str, str] | None = None,
        person: str | None = None,
    ) -> "deckg.Imported":
        """Add the visits of Google Timeline, Swarm, GPX or CSV files, or of folders of exports: all or none.

        The options are for CSV: the zone of times without an offset (by default that of each visit), the
        order in dates such as 03/04/2024, headings to use (`{"time": "Arrived"}`), and whose rows to take.
        """
        from deckg.history.importing.importer import store_visits
        from deckg.history.importing.reader import Reading, passed_over, read_visits
        from deckg.reading.times import parse_zone

        files = [arguments.path("each file to import", path) for path in paths]
        try:
            zone = parse_zone(arguments.text("time_zone", time_zone)) if time_zone else None
        except ValueError as error:
            raise InputError(str(error)) from None
        chosen = arguments.of_type("columns", columns or {}, Mapping, 'a mapping such as {"time": "Arrived"}')
        headings = {name: arguments.text("a heading", heading) for name, heading in chosen.items()}
        whose = None if person is None else arguments.text("person", person)
        catalogue = self._home.pack().catalogue
        visits = read_visits(files, catalogue, Reading(zone, day_first, headings, whose))
        done = store_visits(self._home.store, self._home.transaction, visits)
        return replace(done, passed_over=tuple(map(str, passed_over(files))))

    def doubts(self, *, everything: bool = False) -> "list[deckg.Doubt]":
        """Imported places that await the owner's word, the most visited first; or all imported places."""
        from deckg.history.importing import review

        return review.doubts(self._home.store, self._home.pack().catalogue, everything)

    def settle(self, doubt_id: int, place_id: str | None) -> None:
        """Say which place a doubt is, by id or name, or that it is none. This holds for later imports too."""
        from deckg.history.importing import review

        with self._home.transaction() as catalogue:
            if place_id is not None:
                place_id = find_place(catalogue, arguments.text("place_id", place_id)).id
            if review.settle(self._home.store, doubt_id, place_id):
                drop_descriptions(self._home.store)
                self._model.unlearn()

    def _catalogue_if_any(self) -> Catalogue | None:
        return pack.catalogue if (pack := self._home.current_pack()) else None
