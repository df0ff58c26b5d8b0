"""What the readers return, whatever the file's format. Columns of one table have one length."""

from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, TypeVar

from deckg.arrays import Floats, Ints, Mask
from deckg_server.catalogue.details import Details


@dataclass(frozen=True)
class Places:
    """A catalogue. Missing text is "", and a missing position is NaN."""

    ids: list[str]
    names: list[str]
    categories: list[str]  # paths, such as "Food > Café"
    brands: list[str]
    segments: list[str]
    opening_hours: list[str]  # in OpenStreetMap's syntax
    lat: Floats
    lon: Floats
    weight: Floats  # the operator's own prominence; 1 is ordinary
    notable: Mask  # has a Wikidata tag
    sensitive: Mask  # marked by the operator, on top of the SDK's own list
    vouched: Mask  # ordinary by the operator's word, should the SDK not know the kind
    details: list[Details]

    def __len__(self) -> int:
        return len(self.ids)


@dataclass(frozen=True)
class Triples:
    """Extra edges of the graph. Heads and tails are written `kind:id`."""

    heads: list[str]
    relations: list[str]
    tails: list[str]


@dataclass(frozen=True)
class CheckIns:
    """Many people's check-ins. A column that the file lacks is None."""

    people: list[str]
    places: list[str]
    times: Floats | None = None  # seconds since 1970, UTC
    offsets: Ints | None = None  # seconds east of UTC; None if `times` are on the city's clock instead
    ratings: Floats | None = None
    zoneless: Mask | None = None  # the times that had no offset, in a table where others have one

    def __len__(self) -> int:
        return len(self.people)


Table = TypeVar("Table", CheckIns, Places)


def select(table: Table, kept: Mask) -> Table:
    """Some of a table's rows."""

    def column(values: Any) -> Any:
        return list(compress(values, kept.tolist())) if isinstance(values, list) else values[kept]

    return replace(
        table, **{name: column(values) for name, values in vars(table).items() if values is not None}
    )
