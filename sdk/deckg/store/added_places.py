"""The table `added_places`: places that the catalogue lacks, as the owner has described them."""

import secrets

from deckg.geography import Position
from deckg.pack.catalogue import Place
from deckg.store import Store


def by_id(store: Store) -> dict[str, Place]:
    rows = store.query("SELECT place_id, name, category, NULL, lat, lon FROM added_places ORDER BY name, 1")
    return {row[0]: Place(*row) for row in rows}


def add(store: Store, name: str, position: Position, category: str | None) -> Place:
    """The id is random, so that no operator can list a place under it."""
    place = Place(f"own/{secrets.token_hex(8)}", name, category, None, *position)
    insert = "INSERT INTO added_places (place_id, name, category, lat, lon) VALUES (?, ?, ?, ?, ?)"
    store.query(insert, [place.id, name, category, *position])
    return place


def set_category(store: Store, place_id: str, category: str) -> None:
    store.query("UPDATE added_places SET category = ? WHERE place_id = ?", [category, place_id])


def remove(store: Store, place_id: str | None) -> None:
    """One place, or all for None."""
    store.query("DELETE FROM added_places WHERE ?1 IS NULL OR place_id = ?1", [place_id])
