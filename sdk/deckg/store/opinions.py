"""The table `opinions`: likes, dislikes, and saved places with their notes."""

from deckg.store import Store, sources

PLACE_IDS = [("opinions", "place_id")]


def likings(store: Store) -> dict[str, bool]:
    """True for each liked place, and False for each disliked one. So counts a low rating in another app."""
    given = store.query("SELECT place_id, liked FROM opinions WHERE liked NOT NULL")
    return dict.fromkeys(sources.rated_low(store), False) | {place: bool(liked) for place, liked in given}


def disliked(store: Store) -> list[str]:
    return sorted(place_id for place_id, liked in likings(store).items() if not liked)


def saved(store: Store) -> dict[str, tuple[float, str | None]]:
    """When each place was saved, and its note; the latest first."""
    select = "SELECT place_id, saved_at, note FROM opinions WHERE saved_at NOT NULL ORDER BY 2 DESC, 1"
    return {place_id: (at, note) for place_id, at, note in store.query(select)}


def places(store: Store) -> list[str]:
    """The saved ones first, the latest at the top."""
    return list(dict.fromkeys([*saved(store), *sorted(likings(store))]))


def rate(store: Store, place_id: str, liked: bool | None) -> None:
    """None takes a like or a dislike back. Each replaces a rating that was imported."""
    upsert = "INSERT INTO opinions (place_id, liked) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET liked = ?2"
    store.query(upsert, [place_id, liked])
    sources.overrule_ratings(store, place_id)
    _drop_empty(store)


def save(store: Store, place_id: str, at: float, note: str | None) -> None:
    """Saving again keeps the time, and for None the note too."""
    upsert = """
        INSERT INTO opinions (place_id, saved_at, note) VALUES (?1, ?2, nullif(?3, ''))
        ON CONFLICT DO UPDATE SET saved_at = ifnull(saved_at, ?2), note = nullif(ifnull(?3, note), '')"""
    store.query(upsert, [place_id, at, note])


def unsave(store: Store, place_id: str) -> None:
    store.query("UPDATE opinions SET saved_at = NULL, note = NULL WHERE place_id = ?", [place_id])
    _drop_empty(store)


def remove(store: Store, place_id: str | None) -> None:
    """All that was said of a place, or for None of every place."""
    store.query("DELETE FROM opinions WHERE ?1 IS NULL OR place_id = ?1", [place_id])


def _drop_empty(store: Store) -> None:
    store.query("DELETE FROM opinions WHERE liked IS NULL AND saved_at IS NULL")
