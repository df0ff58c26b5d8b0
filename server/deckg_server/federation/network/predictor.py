"""FedGRec's network: Eq. 1, from embeddings to the predictor."""

import numpy as np
import torch
from torch import Tensor, nn

from deckg.arrays import Array, Ints
from deckg_server.federation.inputs.plan import Part
from deckg_server.federation.network.graph import PATHS, SIGNALS, Batch, Graph, MetaPath
from deckg_server.federation.network.layers import Hop, TimeSlices
from deckg_server.federation.spectral.spectrum import unit_rows

HOPS = 2
# Embeddings can memorise who found what, so they enter the predictor more quietly than the signals.
EMBEDDING_GAIN = 0.2
RATING_GAIN = 0.03  # the biases explain most of a rating, and the network corrects them
HIDDEN = 64
START_WEIGHT = 2.0  # of the spectral score, so that an untrained network ranks as the spectral model does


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
        self.settings, self._fields = graph.settings, graph.visits.fields
        with torch.random.fork_rng(devices=[]):  # every member starts from the same weights
            torch.manual_seed(self.settings.seed)
            self.shared = Shared(graph)
        self.personal = Personal(graph, self.shared.places)
        self._rng = np.random.default_rng(self.settings.seed)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Ranking scores and ratings, (B, C) each."""
        shared, fields = self.shared, self._fields
        # A sum of the fields' embeddings is their concatenation times a matrix, with fewer parameters.
        places = shared.places + self._rows(shared.categories, fields.categories)
        places = places + self._rows(shared.brands, fields.brands)
        place = self._rows(places, batch.places)
        person = self._rows(self.personal.people, batch.people)[:, None]

        around: dict[MetaPath, tuple[Tensor, ...]] = {}
        for path, found in batch.neighbours.items():
            table = self.personal.people if path.to_people else places
            # Candidates' neighbours are many, and gradients through them would double a step's time.
            nodes = self._rows(table if path.from_person else table.detach(), found.nodes)
            present = self.tensor(self._drop_nodes(found.nodes >= 0))
            around[path] = nodes, self.tensor(found.edges), present
            if found.slices is not None and path.from_person:
                person = person + shared.person_time(nodes, present, self.tensor(found.slices))[:, None]
            elif found.slices is not None:
                place = place + shared.place_time(nodes, present, self.tensor(found.slices)).view(place.shape)
        person = person.expand_as(place)

        people_graph = self._propagate(shared.person_hops, person, place, around)
        place_graph = self._propagate(shared.place_hops, place, person, around)
        # Eq. 10. An MLP learns products slowly, so it is also given them.
        signals = self.tensor(batch.signals)
        ends = [person, place, people_graph, place_graph, person * place, people_graph * place_graph]
        hidden = shared.hidden(torch.cat([*(end * EMBEDDING_GAIN for end in ends), signals], 2)).relu()
        output = torch.cat([hidden, signals], 2) @ (shared.output + self.personal.output)
        return output[..., 0], self.tensor(batch.expected) + RATING_GAIN * output[..., 1]

    def _propagate(
        self, hops: nn.ModuleList, state: Tensor, other: Tensor, around: dict[MetaPath, tuple[Tensor, ...]]
    ) -> Tensor:
        """Eq. 9: the mean of a node's states after each layer."""
        condition, states = None if Part.ATTENTION in self.settings.without else other, []
        for hop in hops:
            state = hop(state, condition, around)
            states.append(state)
        return torch.stack(states).mean(0)

    def _drop_nodes(self, present: Array) -> Array:
        if not self.training:
            return present
        return present & (self._rng.random(present.shape, np.float32) >= self.settings.drop_node)

    def _rows(self, table: Tensor, rows: Array) -> Tensor:
        return table.index_select(0, self.tensor(np.maximum(rows, 0).ravel())).view(*rows.shape, -1)

    def tensor(self, array: Array) -> Tensor:
        return torch.as_tensor(array, device=self.shared.output.device)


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
