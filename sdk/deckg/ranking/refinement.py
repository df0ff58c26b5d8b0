"""Everything that a device learns from its history."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from deckg.arrays import Floats, Ints
from deckg.pack.catalogue import Place
from deckg.pack.subgraph import SubGraph
from deckg.protocol.disclosures import Gradient
from deckg.ranking import habit
from deckg.ranking.batch import PlaceBatch
from deckg.ranking.crowd import Crowd
from deckg.ranking.discovery import Discovery
from deckg.ranking.embeddings import Scores, Taste, Training, refine_taste, unrefined
from deckg.ranking.forms import SignalContext
from deckg.ranking.indexed_pack import IndexedPack
from deckg.ranking.visits import Visits
from deckg.runtime import shipped

STEPS, LEARNING_RATE = 15, 0.06
DISCOVERY_STIFFNESS = 60.0
HABIT_CHOICES, HABIT_VISITS = 200, 800  # the latest choices, in the light of the latest visits
HABIT_OPTIONS = 64
HABIT_STIFFNESS = 15.0
CLOSED = np.float32(-1e4)  # the log-odds of an option that is not open
_BLOCK = 20  # choices whose signals are worked out at once


def _none() -> Ints:
    return np.zeros(0, np.int64)


@dataclass(frozen=True, eq=False)
class Inputs:
    """What a device has to go on."""

    indexed: IndexedPack
    visits: Visits
    crowd: Crowd
    contributed: Mapping[bytes, Ints] = field(default_factory=dict)  # the rows that it put into each tally
    liked: Ints = field(default_factory=_none)  # rows, ascending, visited or not
    disliked: Ints = field(default_factory=_none)  # the same. A visit to one of these is no endorsement
    elsewhere: Ints = field(default_factory=_none)  # the category of each of its places outside the catalogue
    saved: Ints = field(default_factory=_none)  # rows, ascending
    added: Sequence[Place] = ()  # the places that the owner has added in this city, but for disliked ones
    partners: Mapping[str, Ints] = field(default_factory=dict)  # each paired device's rows, by its name

    @cached_property
    def endorsed(self) -> Ints:
        """The rows that taste is learned from, ascending."""
        own = self.visits.own
        return (
            np.setdiff1d(np.union1d(own, self.liked), self.disliked)
            if len(self.liked) + len(self.disliked)
            else own
        )

    @property
    def lasting_state(self) -> object:
        """Equal for two inputs that give every new place the same lasting score."""
        arrays = self.visits.own, self.visits.spots, self.liked, self.disliked, self.elsewhere, self.saved
        named = [(name, rows.tobytes()) for name, rows in (*self.contributed.items(), *self.partners.items())]
        return self.indexed, self.crowd, [array.tobytes() for array in arrays], named

    def discovery(self, taste: Taste | Scores) -> Discovery:
        scores = Scores(self.indexed, taste) if isinstance(taste, Taste) else taste
        said = self.endorsed, self.liked, self.disliked, self.elsewhere
        return Discovery(
            SignalContext(self.indexed, self.visits, self.crowd, self.contributed, scores, *said)
        )


@dataclass(frozen=True, eq=False)
class Learned:
    taste: Taste  # from the owner's places alone
    discovery: dict[str, float]  # changes to the heads' starting weights, by signal
    habit: dict[str, float]
    paired_taste: Taste | None = None  # with paired devices' gradients mixed in
    visits: int = 0  # how many it was learned from


def refine(
    inputs: Inputs,
    subgraph: SubGraph | None = None,
    gradients: Sequence[Gradient] = (),
    training: Training = Training(),  # noqa: B008, RUF100
) -> Learned:
    """The same inputs always give the same result."""
    indexed, own = inputs.indexed, inputs.endorsed
    return Learned(
        refine_taste(indexed, own, subgraph, (), training),
        _discovery_changes(inputs),
        _habit_changes(inputs),
        refine_taste(indexed, own, subgraph, gradients, training) if gradients else None,
        len(inputs.visits),
    )


def _discovery_changes(inputs: Inputs) -> dict[str, float]:
    """Learn to tell each of the owner's places, as if it were new, from the rest of the catalogue."""
    indexed, own = inputs.indexed, inputs.endorsed
    if len(own) < 3:
        return {}
    # Embeddings have been fitted to these very places, so this lesson leaves them out.
    signals = inputs.discovery(unrefined(indexed, own[:0]))
    weights = signals.starting_weights()
    rows, stands_for = signals.options(signals.sweep(weights), besides=own)
    others = PlaceBatch(indexed.catalogue, rows)
    matrix = np.vstack([signals.at_own_places(), signals.at(others)])
    offsets = np.concatenate([signals.offsets(signals.context.own), signals.offsets(others) + stands_for])
    offsets += matrix @ weights
    chosen = np.zeros(len(matrix), np.float32)
    chosen[: len(own)] = 1
    change = train_head(matrix[None], offsets[None], chosen[None], DISCOVERY_STIFFNESS)
    return dict(zip(signals.names, change.tolist(), strict=True))


def _habit_changes(inputs: Inputs) -> dict[str, float]:
    indexed, history = inputs.indexed, habit.Habit(inputs.indexed, inputs.visits[-HABIT_VISITS:])
    moments = history.moments[-HABIT_CHOICES:]
    if not len(moments):
        return {}
    weights = habit.starting_weights(indexed)
    blocks = (history.choices(moments[at : at + _BLOCK]) for at in range(0, len(moments), _BLOCK))
    parts = [
        _narrowed(signals, np.where(options, signals @ weights, CLOSED), chosen)
        for signals, options, chosen in blocks
    ]
    signals, offsets, chosen = map(np.concatenate, zip(*parts, strict=True))
    change = train_head(signals, offsets, chosen, HABIT_STIFFNESS)
    return dict(zip(habit.NAMES, change.tolist(), strict=True))


def train_head(signals: Floats, offsets: Floats, chosen: Floats, stiffness: float) -> Floats:
    """(S,) the change of weights that best explains the owner's choices; see `head_step` for the shapes."""
    size = signals.shape[-1]
    change, moments = np.zeros(size, np.float32), np.zeros((2, size), np.float32)
    for step in range(STEPS):
        rates = np.array([step + 1, LEARNING_RATE * (1 - step / STEPS), stiffness], np.float32)
        change, moments = shipped("head_step")(
            change=change, moments=moments, signals=signals, offsets=offsets, chosen=chosen, rates=rates
        )
    return change


def _narrowed(signals: Floats, offsets: Floats, chosen: Floats) -> tuple[Floats, Floats, Floats]:
    """Each choice's chosen and likeliest options, and one that stands for all the others.

    That one has their odds together and their expected signals, so the gradient starts out the same.
    """
    if offsets.shape[1] <= HABIT_OPTIONS:
        return signals, offsets, chosen
    order = np.arange(len(offsets))[:, None], np.argsort(np.where(chosen, -np.inf, -offsets), kind="stable")
    signals, offsets, chosen, last = signals[order], offsets[order], chosen[order], HABIT_OPTIONS - 1
    odds = np.exp(offsets[:, last:] - offsets[:, last, None])
    signals[:, last] = np.einsum("gc,gcs->gs", odds / odds.sum(axis=1, keepdims=True), signals[:, last:])
    offsets[:, last] += np.log(odds.sum(axis=1))
    return signals[:, :HABIT_OPTIONS].copy(), offsets[:, :HABIT_OPTIONS], chosen[:, :HABIT_OPTIONS]
