"""The discovery head's score in plain loops, one place at a time. The fast paths are held to it."""

import math
from collections import Counter

import numpy as np

from deckg.geography import points
from deckg.pack.catalogue import NOTHING, Edge
from deckg.ranking.batch import PlaceBatch
from deckg.ranking.crowd import Affinity

KERNELS = {"within_150m": 150, "within_600m": 600, "within_3km": 3000, "within_15km": 15_000}
PREFERENCES = {
    "category": (Edge.CATEGORY, 1),
    "category_group": (Edge.GROUP, 1),
    "top_category": (Edge.TOP, 1),
    "brand": (Edge.BRAND, 0.3),
    "link": (Edge.EXTRA, 1),
}
SIZES = {"category_size": Edge.CATEGORY, "brand_size": Edge.BRAND, "segment_size": Edge.SEGMENT}


class Reference:
    """For a device that is not paired. The tallies' weighting and the embeddings have tests of their own."""

    def __init__(self, inputs, scores):
        self.catalogue = catalogue = inputs.indexed.catalogue
        self.crowd, self.own = inputs.crowd, inputs.visits.own.tolist()
        self.edges, self.points = catalogue.edges.tolist(), points(catalogue.lat, catalogue.lon).tolist()
        self.visited = [Counter(edge[row] for row in self.own if edge[row]) for edge in self.edges]
        self.sizes = [Counter(attribute for attribute in edge if attribute) for edge in self.edges]
        self.usual = [sum(n * math.log(n) for n in s.values()) / max(s.total(), 1) for s in self.sizes]
        self.borders, self.near = (
            {*zip(*p.tolist(), strict=True)} for p in (catalogue.borders, catalogue.near)
        )
        self.overlaps = inputs.indexed.layout.tag_overlaps
        self.tags = [set(catalogue.tags[row].tolist()) for row in range(len(catalogue))]
        tops = self.edges[Edge.TOP]
        self.tagged = Counter((top, tag) for top, tags in zip(tops, self.tags, strict=True) for tag in tags)
        everywhere = PlaceBatch(catalogue, np.arange(len(catalogue)))
        self.given = Affinity(self.crowd, inputs.visits.own, inputs.contributed).at(everywhere.rows)
        self.given["pretrained"] = scores.pretrained(everywhere)
        self.given["propagated"] = np.arcsinh(scores.along_edges(everywhere))
        self.given["refined_tags"] = np.arcsinh(scores.along_tags(everywhere))

    def score(self, row, weights):
        ignorance = (1 - self.crowd.strength) * 2 / (2 + len(self.own))
        offset = self.catalogue.featured[row] + ignorance * self.catalogue.prominence[row]
        return offset + sum(weights[name] * value for name, value in self.signals(row).items())

    def signals(self, row):
        found = {name: float(values[row]) for name, values in self.given.items()}
        found |= {"prominence": float(self.catalogue.prominence[row]), "segments": self.segments(row)}
        is_strange = not self.visited[Edge.CATEGORY][self.edges[Edge.CATEGORY][row]]
        found["errand"] = max(-found["prominence"], 0) * is_strange
        distances = [math.dist(self.points[row], self.points[own]) for own in self.own]
        for name, width in KERNELS.items():
            found[name] = math.asinh(sum(math.exp(-metres / width) for metres in distances))
        for name, edge in SIZES.items():
            size = self.sizes[edge][self.edges[edge][row]]
            found[name] = math.log(size) - self.usual[edge] if size else 0
        for name, (edge, doubt) in PREFERENCES.items():
            attribute, visited = self.edges[edge][row], self.visited[edge]
            expected = visited.total() * float(self.crowd.shares[edge, attribute])
            found[name] = math.log((visited[attribute] + doubt) / (expected + doubt))
        found["category"] *= max(1 - 0.3 * (1 - self.crowd.strength) * found["category_size"], 0)
        return found | {"tags": sum(map(self.tag_lift, self.tags[row]))}

    def tag_lift(self, tag):
        tops = [self.edges[Edge.TOP][row] for row in self.own]
        expected = sum(self.tagged[top, tag] / self.sizes[Edge.TOP][top] for top in tops)
        return math.log((sum(tag in self.tags[row] for row in self.own) + 1) / (expected + 1)) / float(
            self.overlaps[tag]
        )

    def segments(self, row):
        segment, visited = self.edges[Edge.SEGMENT][row], self.visited[Edge.SEGMENT]
        if segment == NOTHING:
            return 0
        same = visited[segment]
        bordering = same + sum(n for other, n in visited.items() if (other, segment) in self.borders)
        near = bordering + sum(n for other, n in visited.items() if (other, segment) in self.near)
        shares = self.crowd.segment_shares[:, segment].tolist()
        ratios = 0.3 * same / shares[0] + 0.2 * bordering / shares[1] + 0.3 * near / shares[2]
        return math.log((ratios + 0.2 * visited.total() + 2) / (visited.total() + 2))
