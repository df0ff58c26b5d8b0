"""Find places by what people call them."""

from contextlib import suppress

import numpy as np

from deckg.arrays import Floats, Ints
from deckg.errors import InputError
from deckg.geography import points, squared_distances
from deckg.pack.catalogue import Catalogue, Edge
from deckg.text import fold, words

MAX_WORDS = 16


def search(catalogue: Catalogue, text: str, count: int, near: tuple[float, float] | None = None) -> Ints:
    """Rows that have the text as id, or each of its words in their name, brand or category.

    The id comes first, then whole names, then names that hold every word. Among equals the nearest
    comes first, or else the most prominent.
    """
    wanted = words(text)
    if not text.strip() or len(wanted) > MAX_WORDS:
        raise InputError(f"search takes an id, or from 1 to {MAX_WORDS} words")
    labels = [fold(label.partition(":")[2]) for label in catalogue.attributes]
    named, found = (np.full(len(catalogue), bool(wanted)) for _ in range(2))
    for word in wanted:
        in_name = np.zeros(len(catalogue), bool)
        in_name[catalogue.search_names.containing(word)] = True
        in_label = np.array([word in label for label in labels])
        named &= in_name
        found &= in_name | in_label[catalogue.edges[[Edge.CATEGORY, Edge.BRAND]]].any(axis=0)
    grade = found + named.astype(np.int8)
    whole = " ".join(wanted)
    grade[[row for row in np.flatnonzero(named) if catalogue.search_names[row] == whole]] = 3
    with suppress(InputError):
        grade[catalogue.row(text.strip())] = 4
    rows = np.flatnonzero(grade)
    tie: Floats = -catalogue.prominence[rows] - catalogue.featured[rows]
    if near:
        tie = squared_distances(points(catalogue.lat[rows], catalogue.lon[rows]), points(*near)[None])[:, 0]
    return rows[np.lexsort([tie, -grade[rows]])[:count]]
