"""How long a request in words takes, beside SQLite's FTS5 over the same names, categories and tags.

    python -m benchmarks.searching --places 170000

The town is generated, and each name gets one made-up word, so that it has as many words as a real city.
FTS5 gives its ten best by BM25. It understands no slip and no need, so it finds nothing for those.
"""

import sqlite3
import statistics
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import click
import numpy as np

from deckg.search.index import SearchIndex
from deckg.search.requests import look_up
from deckg_server.catalogue import Places
from deckg_server.graph.knowledge import build_graph
from deckg_server.simulation.town import generate_town

REQUESTS = ("cafe", "museum", "vegan pizza", "pub live music", "somewhere to swim", "musuem")
SYLLABLES = [consonant + vowel for consonant in "bdfghjklmnprstvz" for vowel in "aeiou"]


def named_town(size: int) -> Places:
    town, rng = generate_town(size), np.random.default_rng(0)
    words = ("".join(row).title() for row in rng.choice(SYLLABLES, (size, 4)).tolist())
    return replace(town, names=[f"{word} {name}" for word, name in zip(words, town.names, strict=True)])


def full_text(town: Places) -> Callable[[str], object]:
    database = sqlite3.connect(":memory:")
    database.execute("CREATE VIRTUAL TABLE places USING fts5(name, category, tags)")
    tags = (" ".join(details.tags) for details in town.details)
    database.executemany(
        "INSERT INTO places VALUES (?, ?, ?)", zip(town.names, town.categories, tags, strict=True)
    )
    query = "SELECT rowid FROM places WHERE places MATCH ? ORDER BY rank LIMIT 10"
    return lambda text: database.execute(query, [text]).fetchall()


def milliseconds(call: Callable[[], object]) -> float:
    times = []
    for _ in range(25):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return 1000 * statistics.median(times)


@click.command(help=__doc__)
@click.option("--places", default=170_000, show_default=True)
def main(places: int) -> None:
    town = named_town(places)
    catalogue, peer = build_graph(town, None, print).catalogue, full_text(town)
    start = time.process_time()
    index = SearchIndex.of(catalogue, None)
    print(f"The index takes {time.process_time() - start:.1f} s to make.")
    print("\n| Request | DecKG, ms | FTS5, ms |\n|---|---|---|")
    rare = town.names[0].split()[0]
    for text in (*REQUESTS, town.names[1], rare, rare[:3] + rare[4:]):
        ours = milliseconds(partial(look_up, catalogue, index, text, 10, None, np.zeros(0, int)))
        print(f"| {text} | {ours:.2f} | {milliseconds(partial(peer, text)):.2f} |")


if __name__ == "__main__":
    main()
