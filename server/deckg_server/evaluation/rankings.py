"""Rankings as a file."""

import csv
import io
from collections.abc import Mapping
from pathlib import Path

from deckg.files import write_atomically
from deckg_server.evaluation.metrics import Rankings


def write_rankings(rankings: Rankings, path: Path) -> None:
    """The columns are user_id, rank (1 is best), place_id and, if there are scores, score."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    scored = any(isinstance(places, Mapping) for places in rankings.values())
    writer.writerow(["user_id", "rank", "place_id", *["score"] * scored])
    for person, places in rankings.items():
        for rank, place in enumerate(places, 1):
            score = [f"{places[place]:.4f}"] if isinstance(places, Mapping) else []
            writer.writerow([person, rank, place, *score])
    write_atomically(path, text.getvalue().encode())
