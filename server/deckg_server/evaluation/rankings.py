"""Rankings as a file."""

import csv
import io
from pathlib import Path

from deckg.files import write_atomically
from deckg_server.evaluation.metrics import Rankings


def write_rankings(rankings: Rankings, path: Path) -> None:
    """The columns are user_id, rank (1 is best) and place_id. Ids are written exactly as they were read."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["user_id", "rank", "place_id"])
    for person, places in rankings.items():
        writer.writerows((person, rank, place) for rank, place in enumerate(places, 1))
    write_atomically(path, text.getvalue().encode())
