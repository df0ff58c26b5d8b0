"""How a catalogue differs from the one that devices have."""

from dataclasses import dataclass

from deckg.pack.catalogue import Catalogue
from deckg_server.catalogue.tables import Places


@dataclass(frozen=True)
class Changes:
    kept: int
    new: int
    closed: int
    renamed: int  # among those kept

    @classmethod
    def between(cls, before: Catalogue, after: Places) -> "Changes":
        names = dict(zip(before.ids, before.names, strict=True))
        kept = [names[id_] != name for id_, name in zip(after.ids, after.names, strict=True) if id_ in names]
        return cls(len(kept), len(after) - len(kept), len(before) - len(kept), sum(kept))

    @property
    def has_other_ids(self) -> bool:
        """As another source or another city would. A box that grows or shrinks only adds or only closes."""
        return min(self.new, self.closed) > 9 * self.kept
