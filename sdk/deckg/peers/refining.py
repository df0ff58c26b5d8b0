"""When an online device refines."""

from deckg.home import Home
from deckg.model import Model
from deckg.peers.allocator import give_back_freed_memory

LOOKS = 60  # between refinements that nothing from outside has asked for

_FROM_OUTSIDE = ("subgraph", "tally_counts")


class Refining:
    """Refining slows the device's answers enough for a peer to notice, so a check-in must not set it off.

    Nor must a paired device's, so only its first gradient counts as an arrival. Refining happens when
    something has arrived, and otherwise at a fixed pace, whether or not it is needed.
    """

    def __init__(self, home: Home, model: Model) -> None:
        self._home, self._model = home, model
        self._arrived: object = None
        self._looks = 0

    def look(self) -> None:
        if not self._home.has_pack:
            return
        revisions = self._home.store.revisions()
        senders = self._home.store.query("SELECT peer FROM gradients ORDER BY peer")
        arrived = self._home.pack().version, senders, [revisions[table] for table in _FROM_OUTSIDE]
        self._looks += 1
        if arrived != self._arrived or self._looks >= LOOKS:
            give_back_freed_memory()
            self._model.refine()
            self._arrived, self._looks = arrived, 0
