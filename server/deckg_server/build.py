"""From a city's tables to its pack."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from deckg.errors import InputError
from deckg.pack.catalogue import Catalogue
from deckg.pack.format import Pack, Prior
from deckg.pack.street_map import StreetMap
from deckg_export.quantise import quantise
from deckg_export.subgraph import make_template
from deckg_server.catalogue import Places, Triples
from deckg_server.catalogue.hours import zone_and_country
from deckg_server.city import Build
from deckg_server.graph.clusters import find_districts, find_themes
from deckg_server.graph.knowledge import build_graph
from deckg_server.graph.pretraining import pretrain
from deckg_server.graph.stored import StoredGraph
from deckg_server.usual_hours import usual_hours
from deckg_server.vocabulary.languages import city_phrasebook, find_languages


def build_city(
    name: str,
    places: Places,
    triples: Triples | None = None,
    *,
    previous: Build | None = None,
    version: int | None = None,
    visitors: dict[str, float] | None = None,
    visitors_variance: float | None = None,
    zone: str | None = None,
    country: str | None = None,
    street_map: StreetMap | None = None,
    languages: Sequence[str] = (),
    seed: int = 0,
    progress: bool = False,
    report: Callable[[str], None] = lambda line: None,
) -> Build:
    """Build the next version after `previous`. `visitors` is a noised count by place id, for the prior."""
    graph = build_graph(places, triples, report)
    zone, country = zone_and_country(places, zone, country)
    catalogue = replace(graph.catalogue, zone=zone, country=country)
    report(f"Graph: {graph.entities - 1:,} entities and {graph.triples.shape[1]:,} triples.")
    languages = languages or find_languages(places, country)
    report(f"Requests can be in these languages: {', '.join(dict.fromkeys(['en', *languages]))}.")
    pretrained = pretrain(
        graph, previous.graph.checkpoint if previous else None, seed=seed, progress=progress
    )
    if quality := pretrained.quality:
        report(
            f"Link prediction on {quality.triples:,} held-out triples: filtered MRR {quality.mrr:.3f} "
            f"(chance {quality.chance_mrr:.3f}), Hits@10 {quality.hits_at_10:.3f}."
        )
    vectors = pretrained.vectors[: len(catalogue)]
    pack = Pack(
        city=name,
        version=version or (previous.pack.version + 1 if previous else 1),
        catalogue=catalogue,
        embeddings=quantise(pretrained.vectors),
        districts=find_districts(catalogue, vectors),
        themes=find_themes(vectors),
        prior=prior_from(catalogue, visitors, visitors_variance) if visitors else None,
        street_map=street_map,
        usual_hours=usual_hours(catalogue),
        phrasebook=city_phrasebook(languages),
    )
    return Build(pack, StoredGraph(graph.triples, make_template(), pretrained.checkpoint))


def prior_from(catalogue: Catalogue, visitors: dict[str, float], variance: float | None) -> Prior:
    """Without the places that are withheld now, whatever they were when they were counted."""
    counts = np.array([visitors.get(place_id, 0) for place_id in catalogue.ids], np.float32)
    if not counts.any():
        raise InputError("the prior names no place of this catalogue")
    counts[catalogue.withheld] = 0
    if variance is None:  # only noise makes a count negative, so the negative ones show how much there is
        variance = float(np.square(counts[counts < 0]).mean()) if (counts < 0).any() else 0.0
    return Prior(counts, variance)
