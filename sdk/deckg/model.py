"""The device's model: what `deckg.learning` needs, read from the store and kept current."""

import threading
from collections.abc import Iterator

from deckg.arrays import Ints
from deckg.cache import Cached, kept
from deckg.history.check_ins import load_visits
from deckg.home import Home
from deckg.learning.crowd import Crowd
from deckg.learning.embeddings import Scores, local_gradient
from deckg.learning.engine import Engine
from deckg.learning.options import NewPlaces
from deckg.learning.recommender import Recommender
from deckg.learning.refinement import Knowledge, Learned, refine
from deckg.learning.visits import Visits
from deckg.pack.subgraph import read_subgraph
from deckg.protocol import wire
from deckg.protocol.counts import Counts
from deckg.protocol.gradient import Gradient

_LEARNED_FROM = ("check_ins", "subgraph", "gradients", "tally_counts")


class Model:
    """Each piece is rebuilt only when a table that it was read from has changed, in any process."""

    def __init__(self, home: Home) -> None:
        self._home, self._store = home, home.store
        self._rows: Cached[dict[str, int]] = Cached()
        self._visits: Cached[Visits] = Cached()
        self._crowd: Cached[Crowd] = Cached()
        self._crowd_lock = threading.Lock()  # never taken inside a transaction
        self._contributed: Cached[dict[bytes, Ints]] = Cached()
        self._learned: Cached[Learned | None] = Cached()
        self._scores: Cached[Scores | None] = Cached()
        self._new_places: Cached[NewPlaces] = Cached()
        self._recommender: Cached[Recommender] = Cached()

    def recommender(self) -> Recommender:
        revisions = self._store.revisions()
        knowledge = self._knowledge(revisions)
        learned = self._learned.get(revisions["learned"], self._load_learned)
        engine, visits = knowledge.engine, knowledge.visits
        state = (knowledge.crowd, revisions["spent"], learned, visits.own.tobytes(), visits.spots.tobytes())
        scores = self._scores.get(
            (engine, learned), lambda: Scores(engine, learned.taste) if learned else None
        )
        new_places = self._new_places.get(state, lambda: NewPlaces(knowledge, learned, scores))
        return self._recommender.get(
            (new_places, visits), lambda: Recommender(knowledge, learned, new_places)
        )

    def is_stale(self) -> bool:
        """Whether anything has arrived since the last refinement."""
        return self._stored_inputs() != self._inputs(self._store.revisions())

    def refine(self) -> None:
        unlearned, revisions = self._store.get("unlearned", int), self._store.revisions()
        inputs = self._inputs(revisions)
        subgraph = self._store.query("SELECT model FROM subgraph")
        gradients = self._store.query("SELECT body FROM gradients ORDER BY peer")
        learned = refine(
            self._knowledge(revisions),
            read_subgraph(subgraph[0][0]) if subgraph else None,
            [wire.decode(body, Gradient) for (body,) in gradients],
        )
        with self._store.transaction() as db:
            # Unless a place was forgotten or a peer unpaired meanwhile: that must not come back in.
            # Nor if it is stored already: an idle device refines by the clock, and must spare its card.
            if self._store.get("unlearned", int) == unlearned and self._stored_inputs() != inputs:
                db.execute("REPLACE INTO learned VALUES (1, ?, ?)", [inputs, wire.encode(learned)])

    def unlearn(self) -> None:
        """Drop what was learned. Call it in the transaction that deletes something it was learned from."""
        with self._store.transaction() as db:
            db.execute("DELETE FROM learned")
            self._store.set("unlearned", (self._store.get("unlearned", int) or 0) + 1)

    def gradient(self) -> Gradient:
        """For paired devices only: it names places, though never hidden or sensitive ones."""
        engine = self._home.engine()
        return local_gradient(engine, self._home.ledger.eligible(engine.pack))

    def _stored_inputs(self) -> bytes | None:
        return next((inputs for (inputs,) in self._store.query("SELECT inputs FROM learned")), None)

    def _inputs(self, revisions: dict[str, int]) -> bytes:
        return wire.encode([self._home.pack().version, *(revisions[table] for table in _LEARNED_FROM)])

    def _knowledge(self, revisions: dict[str, int]) -> Knowledge:
        engine, store, ledger = self._home.engine(), self._store, self._home.ledger
        pack, tallies = engine.pack, revisions["tally_counts"]
        with self._crowd_lock:
            crowd = self._crowd.get((engine, tallies), lambda: self._load_crowd(engine, tallies))
        rows = self._rows.get(engine, dict)
        visits = self._visits.get(
            (engine, revisions["check_ins"]), lambda: load_visits(store, pack.catalogue, rows)
        )
        contributed = self._contributed.get((engine, revisions["spent"]), lambda: ledger.contributed(pack))
        return Knowledge(engine, visits, crowd, contributed)

    def _load_crowd(self, engine: Engine, revision: int) -> Crowd:
        """It is the largest thing that a device works out, so the last one goes first."""
        for holder in (self._recommender, self._new_places, self._crowd):
            holder.clear()
        path, sources = self._home.folder / "crowd.cache", (engine.digest, revision)
        return kept(path, sources, Crowd, lambda: Crowd.of(engine.pack, self._tallies()))

    def _tallies(self) -> Iterator[tuple[bytes, Counts]]:
        for (tag,) in self._store.query("SELECT id FROM tally_counts"):
            for (body,) in self._store.query("SELECT body FROM tally_counts WHERE id = ?", [tag]):
                yield tag, wire.decode(body, Counts)

    def _load_learned(self) -> Learned | None:
        rows = self._store.query("SELECT body FROM learned")
        return wire.decode(rows[0][0], Learned) if rows else None
