"""FedGRec's network: Eq. 1, from embeddings to the predictor."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from deckg.arrays import Array, Ints
from deckg_server.federation.inputs.plan import ModelKind, Part
from deckg_server.federation.network.graph import SIGNALS, Batch, Graph
from deckg_server.federation.network.layers import Hop, TimeSlices
from deckg_server.federation.network.moment import HABITS, MOMENTS
from deckg_server.federation.network.paths import PATHS, MetaPath
from deckg_server.federation.spectral.spectrum import unit_rows

HOPS = 2
# Embeddings can memorise who found what, so they enter the predictor more quietly than the signals.
# Beside the spectral score they have less to add, and memorising is most of what they would do.
EMBEDDING_GAINS = {ModelKind.BOTH: 0.02, ModelKind.NETWORK: 0.2}
RATING_GAIN = 0.03  # the biases explain most of a rating, and the network corrects them
HIDDEN = 64
START_WEIGHT = 2.0  # of the spectral score, so that an untrained network ranks as the spectral model does


class NextVisitHead(nn.Module):
    """Scores a place, new or not, as the next visit. Untrained, it follows habit and the spectral score."""

    def __init__(self) -> None:
        super().__init__()
        self.hidden = nn.Linear(HIDDEN + SIGNALS + MOMENTS, HIDDEN)
        self.output = nn.Parameter(torch.zeros(2 * HIDDEN + SIGNALS + MOMENTS))
        self.output.data[2 * HIDDEN] = self.output.data[-MOMENTS : HABITS - MOMENTS] = 1

    def forward(self, features: Tensor, moments: Tensor) -> Tensor:
        features = torch.cat([features, moments], 2)
        return (torch.cat([self.hidden(features).relu(), features], 2) @ self.output[:, None])[..., 0]


class Shared(nn.Module):
    """The parameters that members average."""

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        fields, dimension = graph.visits.fields, graph.settings.dimension
        self.places = nn.Parameter(_first_embeddings(graph))
        self.categories = nn.Parameter(torch.zeros(fields.categories.max() + 1, dimension))
        self.brands = nn.Parameter(torch.zeros(fields.brands.max() + 1, dimension))
        self.person_time, self.place_time = TimeSlices(dimension), TimeSlices(dimension)
        self.person_hops, self.place_hops = (
            nn.ModuleList(
                Hop(dimension, [path for path in PATHS if (path.from_person, path.hop) == (side, hop + 1)])
                for hop in range(HOPS)
            )
            for side in (True, False)
        )
        self.hidden = nn.Linear(6 * dimension + SIGNALS, HIDDEN)
        self.output = nn.Parameter(torch.zeros(HIDDEN + SIGNALS, 2))
        self.output.data[HIDDEN, 0] = START_WEIGHT
        self.next_visit = NextVisitHead()


class Personal(nn.Module):
    """The parameters that never leave a member: its people, and its own correction to the predictor."""

    def __init__(self, graph: Graph, places: Tensor) -> None:
        super().__init__()
        self.people = nn.Parameter(_first_people(graph, places))
        personalised = Part.PERSONALISATION not in graph.settings.without
        self.output = nn.Parameter(torch.zeros(HIDDEN + SIGNALS, 2), requires_grad=personalised)

    def extend(self, graph: Graph, places: Tensor, rows: Ints) -> None:
        """Take in all of `graph`'s people. Those it was trained on keep their embeddings, at `rows`."""
        people = _first_people(graph, places)
        people[torch.from_numpy(rows)] = self.people.detach()
        self.people = nn.Parameter(people)


class Network(nn.Module):
    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self.settings, fields = graph.settings, graph.visits.fields
        self.categories = nn.Buffer(torch.tensor(fields.categories))
        self.brands = nn.Buffer(torch.tensor(fields.brands))
        with torch.random.fork_rng(devices=[]):  # every member starts from the same weights
            torch.manual_seed(self.settings.seed)
            self.shared = Shared(graph)
        self.personal = Personal(graph, self.shared.places)
        self._rng = np.random.default_rng(self.settings.seed)

    def forward(self, inputs: Mapping[str, Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        """From `Batch.inputs`, the scores of a new place and of the next visit, and ratings; (B, C) each."""
        shared = self.shared
        # A sum of the fields' embeddings is their concatenation times a matrix, with fewer parameters.
        places = shared.places + _rows(shared.categories, self.categories) + _rows(shared.brands, self.brands)
        place = _rows(places, inputs["places"])
        person = self._people(inputs["people"], inputs["history_nodes"])[:, None]

        around: dict[MetaPath, tuple[Tensor, ...]] = {}
        for path in (path for path in PATHS if f"{path.name}_nodes" in inputs):
            found, slices = inputs[f"{path.name}_nodes"], inputs.get(f"{path.name}_slices")
            table = self.personal.people if path.to_people else places
            # Candidates' neighbours are many, and gradients through them would double a step's time.
            nodes = _rows(table if path.from_person else table.detach(), found)
            present = self._drop_nodes(found >= 0)
            around[path] = nodes, inputs[f"{path.name}_edges"], present
            if slices is not None and path.from_person:
                person = person + shared.person_time(nodes, present, slices)[:, None]
            elif slices is not None:
                place = place + shared.place_time(nodes, present, slices).view(place.shape)
        person = person.expand_as(place)

        people_graph = self._propagate(shared.person_hops, person, place, around)
        place_graph = self._propagate(shared.place_hops, place, person, around)
        # Eq. 10. An MLP learns products slowly, so it is also given them.
        signals, gain = inputs["signals"], EMBEDDING_GAINS[self.settings.model]
        ends = [person, place, people_graph, place_graph, person * place, people_graph * place_graph]
        hidden = shared.hidden(torch.cat([*(end * gain for end in ends), signals], 2)).relu()
        features = torch.cat([hidden, signals], 2)
        output = features @ (shared.output + self.personal.output)
        next_visit = shared.next_visit(features, inputs["moments"])
        return output[..., 0], next_visit, inputs["expected"] + RATING_GAIN * output[..., 1]

    def predict(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        return self.forward({name: self.tensor(array) for name, array in batch.inputs().items()})

    @torch.no_grad()
    def scale_correction(self, share: float) -> None:
        """Keep `share` of the difference between a new place's score and the spectral score."""
        self.shared.output[:, 0] *= share
        self.shared.output[HIDDEN, 0] += (1 - share) * START_WEIGHT
        self.personal.output[:, 0] *= share

    def _people(self, people: Tensor, history: Tensor) -> Tensor:
        """(B, d). A stranger gets the embedding that a person starts with."""
        total = (_rows(self.shared.places.detach(), history) * (history >= 0)[..., None]).sum(1)
        known = _rows(self.personal.people, people)
        return torch.where(people[:, None] >= 0, known, nn.functional.normalize(total))

    def _propagate(
        self, hops: nn.ModuleList, state: Tensor, other: Tensor, around: dict[MetaPath, tuple[Tensor, ...]]
    ) -> Tensor:
        """Eq. 9: the mean of a node's states after each layer."""
        condition, states = None if Part.ATTENTION in self.settings.without else other, []
        for hop in hops:
            state = hop(state, condition, around)
            states.append(state)
        return torch.stack(states).mean(0)

    def _drop_nodes(self, present: Tensor) -> Tensor:
        if not self.training:
            return present
        return present & self.tensor(self._rng.random(present.shape, np.float32) >= self.settings.drop_node)

    def tensor(self, array: Array) -> Tensor:
        return torch.as_tensor(array, device=self.shared.output.device)


def _rows(table: Tensor, rows: Tensor) -> Tensor:
    return table.index_select(0, rows.clamp(min=0).flatten()).view(*rows.shape, table.shape[1])


def _first_people(graph: Graph, places: Tensor) -> Tensor:
    """(U, d): the direction of the sum of each person's places."""
    return torch.from_numpy(unit_rows(graph.visits.visited @ places.detach().cpu().numpy())).to(places.device)


def _first_embeddings(graph: Graph) -> Tensor:
    """(N, d): the direction of each place in the spectrum's leading vectors, or a random one."""
    dimension = graph.settings.dimension
    embeddings: Tensor = torch.randn(len(graph.visits.fields), dimension) / dimension**0.5
    if spectrum := graph.statistics.spectrum:
        leading = unit_rows(spectrum.vectors[:, :dimension])
        embeddings /= 100
        embeddings[:, : leading.shape[1]] += torch.from_numpy(leading)
    return embeddings
