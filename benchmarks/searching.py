"""How long a request in words takes, beside SQLite's FTS5 over the same text. `benchmarks.speed` runs this.

Each request is put once to each side, in turns, and the figures are means of CPU time. DecKG's time is that
of `Device.recommend(10, query=...)` at another hour of the day or night each time, so it includes the owner's
taste, opening hours and the reasons. FTS5 gives the ids and names of its ten best by BM25, with stemming,
stop words and a merged index in memory.

FTS5 is timed in two ways. Asked for all of the words, it is at its quickest, but often finds nothing. The
second way then asks again for any of the words, as a search box would.
"""

import csv
import re
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

import numpy as np

from deckg import Device
from deckg.pack.catalogue import Catalogue
from deckg.text import word_set

KINDS = """cafe, bakery, pizza, noodles, seafood restaurant, pub, wine bar, supermarket, bookshop,
    clothes shop, park, viewpoint, museums, cinema, library, gym, swimming pool, clinic, hotel, sushi"""
TAGS = """vegan, wifi, outdoor seating, takeaway, live music, wheelchair accessible, dog friendly,
    cafe with wifi, vegan pizza, pub with live music, restaurant with outdoor seating, takeaway noodles,
    wheelchair accessible museum, library with wifi, vegan bakery, bar with a terrace, halal restaurant,
    gluten free cafe, pizza or noodles, pub without live music"""
NEEDS = """coffee, lunch, somewhere for dinner, breakfast, groceries, a beer, somewhere to swim, buy a book,
    watch a film, work out, fresh bread, somewhere to sleep, haircut, a glass of wine, go for a walk,
    see a doctor, something to wear, a quiet place to study, where can I see art, cheap vegan lunch"""
DRAWN = 20  # names, and as many misspellings
STOP_WORDS = word_set("a an the to for of in with or i can where somewhere something")

Request = tuple[str, str]  # its kind and its text


def sample_requests(catalogue: Catalogue) -> list[Request]:
    """As many of each kind. The names are the city's own, and half of the misspellings are of names."""
    listings = {"kind": KINDS, "tag": TAGS, "need": NEEDS}
    requests = [(kind, text.strip()) for kind, listing in listings.items() for text in listing.split(",")]
    rng, names = np.random.default_rng(0), sorted(set(filter(None, catalogue.names)))
    drawn = [names[at] for at in rng.permutation(len(names))[: DRAWN + DRAWN // 2]]
    long = [text for _, text in requests if len(text) > 5]
    meant = [*drawn[DRAWN:], *rng.choice(long, DRAWN // 2, replace=False).tolist()]
    requests += [("name", name) for name in drawn[:DRAWN]]
    requests += [("misspelling", _with_a_slip(text, rng)) for text in meant]
    return [requests[at] for at in rng.permutation(len(requests))]


def read_requests(path: Path) -> list[Request]:
    """From a table with the column `query`, and perhaps `kind`."""
    with path.open(newline="", encoding="utf-8") as file:
        return [(row.get("kind") or "any", row["query"]) for row in csv.DictReader(file)]


def _with_a_slip(text: str, rng: np.random.Generator) -> str:
    """A letter of the longest word is left out."""
    word = max(text.split(), key=len)
    at = int(rng.integers(1, max(len(word), 2)))
    return text.replace(word, word[:at] + word[at + 1 :], 1)


def full_text_search(database: sqlite3.Connection, catalogue: Catalogue) -> Callable[[str, str], object]:
    def texts(row: int) -> tuple[str | None, ...]:
        place = catalogue.place(row)
        return place.id, " ".join(catalogue.names_of(row)), place.brand, place.category, " ".join(place.tags)

    def search(text: str, operator: str) -> object:
        words = [f'"{word}"' for word in re.findall(r"\w+", text.lower()) if word not in STOP_WORDS]
        query = "SELECT id, name FROM places WHERE places MATCH ? ORDER BY bm25(places) LIMIT 10"
        return words and database.execute(query, [f" {operator} ".join(words)]).fetchall()

    with database:
        database.execute("""CREATE VIRTUAL TABLE places USING fts5(
            id UNINDEXED, name, brand, category, tags, tokenize = 'porter unicode61 remove_diacritics 2')""")
        database.executemany("INSERT INTO places VALUES (?, ?, ?, ?, ?)", map(texts, range(len(catalogue))))
        database.execute("INSERT INTO places (places) VALUES ('optimize')")
    return search


def measure_requests(home: Path, catalogue: Catalogue, requests: list[Request]) -> Iterator[tuple[str, str]]:
    with Device(home) as device, closing(sqlite3.connect(":memory:")) as database:
        search = full_text_search(database, catalogue)
        hours = (datetime(2027, 1, 1, tzinfo=UTC) + timedelta(hours=5 * i) for i in count())
        sides = (
            lambda text: device.recommend(10, query=text, at=next(hours)),
            lambda text: search(text, "AND"),
            lambda text: search(text, "AND") or search(text, "OR"),
        )
        for side in sides:  # so that each has loaded its code and its data, on a text that is no request
            side(f"{catalogue.names[0]} qwertz")
        device.recommend(10)
        trials = np.array([[_timed(side, text) for side in sides] for _, text in requests])
    kinds = np.array([kind for kind, _ in requests])
    groups = {"A request in words": trials} | {
        f"  {kind}": trials[kinds == kind] for kind in np.unique(kinds)
    }
    for work, some in groups.items():
        (ours, answered), *theirs = some.mean(axis=0)
        peers = (f"{ms:.2f} ms ({found:.0%}), {ms / ours:.2f}×" for ms, found in theirs)
        figures = "{:.2f} ms ({:.0%} find places); FTS5 with all words {}; or else any {}"
        yield f"{work} ({len(some)})", figures.format(ours, answered, *peers)


def _timed(side: Callable[[str], object], text: str) -> tuple[float, bool]:
    """The milliseconds, and whether it found a place."""
    started = time.process_time()
    found = side(text)
    return 1000 * (time.process_time() - started), bool(found)
