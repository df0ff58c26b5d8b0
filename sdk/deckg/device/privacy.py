"""What has left the device, and the owner's say over it."""

from dataclasses import replace
from numbers import Real
from pathlib import Path

import deckg
from deckg.device import arguments
from deckg.device.base import DeviceBase
from deckg.errors import InputError, UnknownPlaceError
from deckg.files import write_atomically
from deckg.history.naming import own_place
from deckg.privacy import forgetting
from deckg.privacy.aliases import Alias
from deckg.privacy.forgetting import Forgotten
from deckg.privacy.marks import Marks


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
        store = self._home.store
        with self._home.transaction() as catalogue:
            place_id = own_place(store, catalogue, arguments.text("place", place)).id
            store.query("REPLACE INTO hidden (place_id) VALUES (?)", [place_id])
        return place_id

    def unhide(self, place: str) -> str:
        """Let a hidden or forgotten place count again. A sensitive one never does. Returns its id."""
        store, text = self._home.store, arguments.text("place", place)
        with self._home.transaction() as catalogue:
            try:
                place_id = own_place(store, catalogue, text).id
                was_hidden = store.query("DELETE FROM hidden WHERE place_id = ? RETURNING 1", [place_id])
                if not Marks(store).lift(place_id) and not was_hidden:
                    raise InputError(f"{place_id} is not hidden; `deckg privacy` lists the places that are")
            except UnknownPlaceError:
                if not Marks(store).lift(place_id := text, Alias.of(text)):
                    raise
            forgetting.drop_descriptions(store)
        forgetting.scrub(store)
        return place_id

    def forget(self, place: str) -> Forgotten:
        """Erase every visit to a place and what was learned from it, and keep it out of imports and messages.

        `place` is an id, or a name as the history shows it.
        """
        store, text = self._home.store, arguments.text("place", place)
        with self._home.transaction() as catalogue:
            unlisted = forgetting.forget_unlisted(store, text)
            try:
                found = own_place(store, catalogue, text, or_any=not unlisted)
            except UnknownPlaceError:
                if not unlisted:
                    raise
                gone = Forgotten(None, 0, spent=False, hidden=False, shown_to=[], name=text)
            else:
                gone = forgetting.forget_place(store, catalogue, found)
            self._model.unlearn()
        forgetting.scrub(store)
        return replace(gone, check_ins=gone.check_ins + unlisted)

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
