"""What `deckg.ranking` needs, read from the store and kept current."""

import threading

from deckg import wire
from deckg.arrays import Ints
from deckg.cache import Cached, kept
from deckg.evidence import OwnerEvidence
from deckg.home import HomeFolder
from deckg.pack.subgraph import read_subgraph
from deckg.protocol.disclosures import Gradient
from deckg.ranking.crowd import Crowd
from deckg.ranking.embeddings import local_gradient
from deckg.ranking.indexed_pack import IndexedPack
from deckg.ranking.recommender import Recommender
from deckg.ranking.refinement import Inputs, Learned, refine
from deckg.store import learning

_LEARNED_FROM = ("check_ins", "subgraph", "gradients", "tally_counts")
_ONCE_USED = ("opinions", "added_places")  # so that a migration that adds a table makes nothing stale


class Learner:
    """Each piece is rebuilt only when a table that it was read from has changed, in any process."""

    def __init__(self, home: HomeFolder) -> None:
        self._home, self._store = home, home.store
        self._evidence = OwnerEvidence(home)
        self._crowd: Cached[Crowd] = Cached()
        self._crowd_lock = threading.Lock()  # never taken inside a transaction
        self._contributed: Cached[dict[bytes, Ints]] = Cached()
        self._learned: Cached[Learned | None] = Cached()
        self._latest: tuple[object, Recommender] | None = None  # and the state that it was made from

    def recommender(self) -> Recommender:
        revisions = self._store.revisions()
        state, latest = (self._home.indexed(), revisions), self._latest
        if latest and latest[0] == state:
            return latest[1]
        del latest  # `_inputs` may have to free it
        inputs, learned = self._inputs(revisions), self._learned.get(revisions["learned"], self._load_learned)
        recommender = Recommender(inputs, learned, latest[1] if (latest := self._latest) else None)
        self._latest = state, recommender
        return recommender

    def is_stale(self) -> bool:
        """Whether anything has arrived since the last refinement."""
        return learning.learned_from(self._store) != self._state(self._store.revisions())

    def refine(self) -> None:
        store = self._store
        unlearned, revisions = learning.times_unlearned(store), store.revisions()
        state, subgraph = self._state(revisions), learning.subgraph(store)
        gradients = [wire.decode(body, Gradient) for body in learning.gradients(store).values()]
        learned = refine(self._inputs(revisions), read_subgraph(subgraph) if subgraph else None, gradients)
        with store.transaction():
            # Unless a place was forgotten or a peer unpaired meanwhile: that must not come back in.
            # Nor if it is stored already: an idle device refines by the clock, and must spare its card.
            if learning.times_unlearned(store) == unlearned and learning.learned_from(store) != state:
                learning.keep_learned(store, state, wire.encode(learned))

    def gradient(self) -> Gradient:
        """For paired devices only: it names places, though never hidden or sensitive ones."""
        indexed = self._home.indexed()
        return local_gradient(indexed, self._home.ledger.eligible(indexed.pack))

    def _state(self, revisions: dict[str, int]) -> bytes:
        tables = [*_LEARNED_FROM, *filter(revisions.get, _ONCE_USED)]
        return wire.encode([self._home.pack().version, *(revisions[table] for table in tables)])

    def _inputs(self, revisions: dict[str, int]) -> Inputs:
        indexed, ledger = self._home.indexed(), self._home.ledger
        pack, counts = indexed.pack, revisions["tally_counts"]
        with self._crowd_lock:
            crowd = self._crowd.get((indexed, counts), lambda: self._load_crowd(indexed, counts))
        said, partners = self._evidence.said(indexed, revisions), self._evidence.partners(indexed, revisions)
        visits = self._evidence.visits(indexed, revisions, said.added)
        contributed = self._contributed.get((indexed, revisions["spent"]), lambda: ledger.contributed(pack))
        return Inputs(indexed, visits, crowd, contributed, partners=partners, **vars(said))

    def _load_crowd(self, indexed: IndexedPack, revision: int) -> Crowd:
        """It is the largest thing that a device works out, so the last one goes first."""
        self._latest = None
        self._crowd.clear()
        path, sources = self._home.folder / "crowd.cache", (indexed.digest, revision)
        return kept(path, sources, Crowd, lambda: Crowd.of(indexed.pack, learning.tally_counts(self._store)))

    def _load_learned(self) -> Learned | None:
        return wire.decode(body, Learned) if (body := learning.learned(self._store)) else None
