"""How a catalogue differs from the one that devices have."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress

from deckg.pack.catalogue import Catalogue
from deckg_server.catalogue import sensitivity
from deckg_server.catalogue.tables import Places

FEW = 10  # places
MAX_LISTED = 50  # of each kind of change


@dataclass(frozen=True)
class Changes:
    """Each list holds a description of each place."""

    before: int  # places
    new: list[str]
    closed: list[str]
    renamed: list[str]
    unmarked: list[str]  # sensitive until now

    @classmethod
    def between(cls, before: Catalogue, after: Places) -> "Changes":
        old = dict(zip(before.ids, before.names, strict=True))
        new = dict(zip(after.ids, after.names, strict=True))
        was_sensitive = set(compress(old, before.sensitive))
        ordinary = compress(new, ~sensitivity.sensitive_places(after))
        return cls(
            before=len(before),
            new=[_described(id_, name) for id_, name in new.items() if id_ not in old],
            closed=[_described(id_, name) for id_, name in old.items() if id_ not in new],
            renamed=[
                f"{_described(id_, old[id_])}, now {name or 'nameless'}"
                for id_, name in new.items()
                if old.get(id_, name) != name
            ],
            unmarked=[_described(id_, new[id_]) for id_ in ordinary if id_ in was_sensitive],
        )

    @property
    def closes_many(self) -> bool:
        """Over a tenth, unless that is only a few; or over half. No town loses so many between two builds."""
        return len(self.closed) > min(max(FEW, self.before / 10), self.before / 2)

    def summary(self) -> str:
        counts = f"{len(self.new):,} new, {len(self.closed):,} closed and {len(self.renamed):,} renamed"
        return f"{counts}; {len(self.unmarked):,} no longer sensitive" if self.unmarked else counts

    def details(self) -> Iterator[str]:
        kinds = {"New": self.new, "Closed": self.closed, "Renamed": self.renamed}
        for kind, places in (kinds | {"No longer sensitive": self.unmarked}).items():
            yield from (f"{kind}: {place}" for place in sorted(places)[:MAX_LISTED])
            if len(places) > MAX_LISTED:
                yield f"{kind}: {len(places) - MAX_LISTED:,} more"


def _described(place_id: str, name: str) -> str:
    return f"{name} ({place_id})" if name else place_id
