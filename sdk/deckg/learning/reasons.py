"""Why a place was picked, in a few words."""

from deckg.arrays import Floats, Ints
from deckg.pack.catalogue import Catalogue


class Explainer:
    def __init__(self, catalogue: Catalogue, *_: object) -> None:
        pass

    def reasons(self, rows: Ints, distances: Floats | None) -> list[str]:
        return ["Stands out in the catalogue"] * len(rows)
