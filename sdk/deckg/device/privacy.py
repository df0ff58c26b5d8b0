"""What has left the device, and the owner's say over it."""

from numbers import Real
from pathlib import Path

import deckg
from deckg.device import arguments
from deckg.device.base import DeviceBase
from deckg.errors import InputError, UnknownPlaceError
from deckg.files import write_atomically
from deckg.history.naming import find_place
from deckg.privacy import forgetting
from deckg.privacy.forgetting import Forgotten
from deckg.text import words

_KNOWN = "SELECT 1 FROM check_ins WHERE place_id = ?1 UNION ALL SELECT 1 FROM hidden WHERE place_id = ?1"


class PrivacyPart(DeviceBase):
    def privacy(self) -> "deckg.PrivacyReport":
        """Everything about the history that has left the device, to whom, and the ε spent."""
        from deckg.privacy.report import read_report

        return read_report(self._home)

    def limit_epsilon(self, epsilon: float) -> None:
        """Set the most that any place may pay in the device's life, from 0 (nothing is shared) to 4."""
        self._home.ledger.limit(arguments.of_type("epsilon", epsilon, Real, "a number"))

    def hide(self, place: str) -> str:
        """Keep a place, visited yet or not, out of all that is sent from now on. Returns its id."""
        place_id = self._place_id(place)
        with self._home.store.transaction() as db:
            db.execute("REPLACE INTO hidden VALUES (?)", [place_id])
        return place_id

    def unhide(self, place: str) -> str:
        """Undo `hide`. A place in a sensitive category is never sent, hidden or not. Returns its id."""
        place_id = self._place_id(place)
        with self._home.store.transaction() as db:
            if not db.execute("DELETE FROM hidden WHERE place_id = ?", [place_id]).rowcount:
                raise InputError(f"{place_id} is not hidden; `deckg privacy` lists the places that are")
        forgetting.scrub(self._home.store)
        return place_id

    def forget(self, place: str) -> Forgotten:
        """Erase every visit to a place, and what was learned from it."""
        place_id = self._place_id(place)
        with self._home.store.transaction():
            forgotten = forgetting.forget_place(self._home.store, place_id)
            self._model.unlearn()
        forgetting.scrub(self._home.store)
        return forgotten

    def forget_everything(self) -> Forgotten:
        """Erase the whole history. The device still learns and recommends, but never shares again."""
        with self._home.store.in_bulk(), self._home.store.transaction():
            forgotten = forgetting.forget_history(self._home.store)
            self._home.ledger.end()
            self._model.unlearn()
        forgetting.scrub(self._home.store)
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
        from deckg.privacy import export
        from deckg.status import read_status

        file = None if path is None else arguments.path("path", path)
        if file and file.exists() and not (overwrite and file.is_file()):
            raise InputError(f"{file} exists already; choose another name, or overwrite it")
        if file and file.suffix.lower() == ".csv":
            data = export.as_csv(self._home)
        else:
            data = export.as_json(self._home, read_status(self._home, self._model))
        if file:
            write_atomically(file, data)
        return data

    def _place_id(self, text: str) -> str:
        """An id, even one that the pack has dropped, or an exact name: a near miss would go unnoticed."""
        text = arguments.text("place", text)
        if self._home.store.query(_KNOWN, [text]):
            return text
        place = find_place(self._home.pack().catalogue, text)
        if place.id != text and words(place.name or "") != words(text):
            raise UnknownPlaceError(f"no place is called {text!r}; did you mean {place.id} ({place.name})?")
        return place.id
