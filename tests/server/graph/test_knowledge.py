import pytest

from deckg.errors import InputError
from deckg.pack.catalogue import Edge
from deckg_server.catalogue import Triples, read_places
from deckg_server.graph.knowledge import build_graph

PLACES = """place_id,category,brand,segment
a,Food > Café,Bean,north
b,Food > Restaurant > Thai,,south
c,,,
"""


def graph_of(tmp_path, text, *triples, report=print):
    (tmp_path / "places.csv").write_text(text)
    extra = Triples(*map(list, zip(*triples, strict=True))) if triples else None
    return build_graph(read_places(tmp_path / "places.csv"), extra, report)


def named(graph):
    labels = [*(f"place:{place}" for place in graph.catalogue.ids), *graph.catalogue.attributes]
    return {(labels[h], graph.relations[r], labels[t]) for h, r, t in graph.triples.T}


def test_columns_become_triples(tmp_path):
    assert named(graph_of(tmp_path, PLACES)) == {
        ("place:a", "category", "category:Food > Café"),
        ("place:a", "category_top", "category:Food"),
        ("place:a", "brand", "brand:Bean"),
        ("place:a", "segment", "segment:north"),
        ("place:b", "category", "category:Food > Restaurant > Thai"),
        ("place:b", "category_group", "category:Food > Restaurant"),
        ("place:b", "category_top", "category:Food"),
        ("place:b", "segment", "segment:south"),
        ("category:Food > Café", "subcategory_of", "category:Food"),
        ("category:Food > Restaurant", "subcategory_of", "category:Food"),
        ("category:Food > Restaurant > Thai", "subcategory_of", "category:Food > Restaurant"),
    }


def test_the_operators_triples_join_the_catalogues_entities(tmp_path):
    said = []
    graph = graph_of(
        tmp_path,
        PLACES,
        ("Brand:Bean", "sells", "category:Thai"),
        ("segment:north", "Borders", "segment:south"),
        ("place:c", "in_mall", "mall:1"),
        ("place:gone", "in_mall", "mall:1"),
        report=said.append,
    )
    catalogue = graph.catalogue
    assert ("brand:Bean", "sells", "category:Food > Restaurant > Thai") in named(graph)
    assert catalogue.borders.shape == (2, 2)
    assert catalogue.label(Edge.EXTRA, catalogue.row("c")) == "1"
    assert said == ["Skipped 1 triples that name places outside the catalogue."]


def test_an_entity_without_a_kind_is_named(tmp_path):
    with pytest.raises(InputError, match=r"'42'.*kind:id"):
        graph_of(tmp_path, PLACES, ("42", "near", "place:a"))


def test_positions_give_segments_that_touch(tmp_path):
    rows = "".join(f"{i},{60 + 0.002 * i},25\n" for i in range(40))
    catalogue = graph_of(tmp_path, "id,lat,lon\n" + rows + "far,61,25\n").catalogue
    segment = dict(zip(catalogue.ids, catalogue.edges[Edge.SEGMENT].tolist(), strict=True))
    borders, near = ({*map(tuple, pairs.T.tolist())} for pairs in (catalogue.borders, catalogue.near))
    steps = {(segment[str(i)], segment[str(i + 1)]) for i in range(39)}
    assert {(a, b) for a, b in steps if a != b} <= borders
    assert near
    assert not near & borders
    assert segment["far"] not in {a for a, _ in borders | near}


def test_the_order_of_rows_leaves_no_trace(tmp_path):
    header, *rows = PLACES.splitlines()
    first, second = graph_of(tmp_path, PLACES), graph_of(tmp_path, "\n".join([header, *rows[::-1]]))
    assert (first.catalogue.ids, first.triples.tolist()) == (second.catalogue.ids, second.triples.tolist())
