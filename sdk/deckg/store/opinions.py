"""The tables `opinions`, of likes, dislikes and saved places, and `taken_back`, of those that were undone."""

from typing import Literal

from deckg.store import Store, sources

PLACE_IDS = [("opinions", "place_id"), ("taken_back", "place_id")]

Word = Literal["rating", "save"]


def likings(store: Store) -> dict[str, bool]:
    """True for each liked place, and False for each that is disliked, here or in another app."""
    given = store.query("SELECT place_id, liked FROM opinions WHERE liked NOT NULL")
    rated_low = set(sources.rated_low(store)) - taken_back(store, "rating")
    return dict.fromkeys(sorted(rated_low), False) | {place_id: bool(liked) for place_id, liked in given}


def disliked(store: Store) -> list[str]:
    return sorted(place_id for place_id, liked in likings(store).items() if not liked)


def saved(store: Store) -> dict[str, tuple[float, str | None]]:
    """When each place was saved, and its note; the latest first."""
    select = "SELECT place_id, saved_at, note FROM opinions WHERE saved_at NOT NULL ORDER BY 2 DESC, 1"
    return {place_id: (at, note) for place_id, at, note in store.query(select)}


def places(store: Store) -> list[str]:
    """The saved ones first, the latest at the top."""
    return list(dict.fromkeys([*saved(store), *sorted(likings(store))]))


def taken_back(store: Store, what: Word) -> set[str]:
    return set(store.column("SELECT place_id FROM taken_back WHERE what = ?", [what]))


def rate(store: Store, place_id: str, liked: bool | None) -> None:
    """None takes a like or a dislike back."""
    upsert = "INSERT INTO opinions (place_id, liked) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET liked = ?2"
    store.query(upsert, [place_id, liked])
    if liked is None:
        _take_back(store, place_id, "rating")


def save(store: Store, place_id: str, at: float, note: str | None) -> None:
    """Saving again keeps the time, and for None the note too."""
    upsert = """
        INSERT INTO opinions (place_id, saved_at, note) VALUES (?1, ?2, nullif(?3, ''))
        ON CONFLICT DO UPDATE SET saved_at = ifnull(saved_at, ?2), note = nullif(ifnull(?3, note), '')"""
    store.query(upsert, [place_id, at, note])


def unsave(store: Store, place_id: str) -> None:
    update = "UPDATE opinions SET saved_at = NULL, note = NULL WHERE place_id = ? AND saved_at NOT NULL"
    if store.value(f"{update} RETURNING 1", [place_id]):
        _take_back(store, place_id, "save")


def remove(store: Store, place_id: str | None) -> None:
    """All that was said of a place, or for None of every place."""
    store.query("DELETE FROM opinions WHERE ?1 IS NULL OR place_id = ?1", [place_id])
    store.query("DELETE FROM taken_back WHERE ?1 IS NULL OR place_id = ?1", [place_id])


def _take_back(store: Store, place_id: str, what: Word) -> None:
    store.query("INSERT OR IGNORE INTO taken_back (place_id, what) VALUES (?, ?)", [place_id, what])
    store.query("DELETE FROM opinions WHERE liked IS NULL AND saved_at IS NULL")
