import io
import tarfile
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from benchmarks.paper.baselines import Als, FedNcf, Popularity
from benchmarks.paper.experiments import ABLATIONS, PAPER, SWEEPS, Experiments
from benchmarks.paper.published import write_tables
from benchmarks.paper.runs import Runs
from deckg.errors import InputError
from deckg_server.catalogue import read_check_ins, read_places, read_triples
from deckg_server.evaluation.metrics import score
from deckg_server.evaluation.splits import split
from deckg_server.simulation.exchanges import Parameters
from deckg_server.simulation.fleet import Fleet
from deckg_server.simulation.people import histories

FILES = {
    "train.txt": "0 0 1\n1 1\n",
    "test.txt": "0 2\n1 0\n",
    "kg_fun_final.txt": "0 4 10\n0 5 11\n0 6 12\n0 3 13\n11 8 10\n12 9 10\n12 10 11\n13 1 11\n",
    "kg_geo_final.txt": "0 3 10\n0 1 12\n10 2 11\n",
}


def archive(path, files):
    with tarfile.open(path, "w:gz") as tar:
        for name, text in files.items():
            member = tarfile.TarInfo(f"shanghai/{name}")
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
    return path


@pytest.fixture(scope="module")
def parts(residents):
    return split(residents, 0.4)


def test_the_two_graph_files_keep_their_own_numbering(tmp_path):
    write_tables(archive(tmp_path / "a.tar.gz", FILES), tmp_path)
    places, triples = read_places(tmp_path / "places.csv.gz"), read_triples(tmp_path / "triples.csv.gz")
    assert list(zip(places.ids, places.categories, places.brands, places.segments, strict=True)) == [
        ("0", "c10 > c11 > c12", "b13", "s10"),
        ("1", "", "", ""),
        ("2", "", "", ""),
    ]
    assert list(zip(triples.heads, triples.relations, triples.tails, strict=True)) == [
        ("brand:b13", "brand_category", "category:c10 > c11"),
        ("place:0", "in_area", "area:a12"),
        ("segment:s10", "borders", "segment:s11"),
    ]
    train = read_check_ins(tmp_path / "train.csv.gz")
    assert (train.people, train.places) == (["0", "0", "1"], ["0", "1", "1"])


def test_a_missing_cut_or_incomplete_archive_is_named(tmp_path):
    path = tmp_path / "a.tar.gz"
    with pytest.raises(InputError, match="No such file"):
        write_tables(path, tmp_path)
    path.write_bytes(archive(path, FILES).read_bytes()[:100])
    with pytest.raises(InputError, match="not a whole tar archive"):
        write_tables(path, tmp_path)
    with pytest.raises(InputError, match=r"has no test\.txt"):
        write_tables(archive(path, {"train.txt": ""}), tmp_path)


@pytest.mark.parametrize("baseline", [Als(2, 1, 5), FedNcf(30, 0.3, devices=20)])
def test_a_baseline_finds_which_half_of_a_town_someone_lives_in(baseline):
    home = np.arange(40)[:, None] // 20 == np.arange(100) // 50
    visited = home & (np.random.default_rng(0).random(home.shape) < 0.3)
    scorer = baseline.fit(sparse.csr_matrix(visited, dtype=np.float32))
    tops = [np.argsort(-np.where(visited[person], -np.inf, scorer(person)))[:10] for person in range(40)]
    assert np.take_along_axis(home, np.array(tops), axis=1).mean() > 0.9


def test_sharing_work_between_methods_changes_no_figure(built, parts, tmp_path):
    runs, people = Runs(built, *parts, 6, tmp_path), histories(built.pack.catalogue, parts[0])
    devices = [list(people).index(name) for name in runs.wanted]
    others = [replace(PAPER, exchange=Parameters(strength)) for strength in (1, 8)]
    for method in (PAPER, *ABLATIONS.values(), SWEEPS["ε = 8"], SWEEPS["μ = 0.1"], *others):
        for head, figures in zip((True, False), runs.run(method), strict=True):
            rankings = Fleet(built, people, replace(method, head=head)).rankings(devices)
            assert (figures["ndcg@20"] == score(rankings, runs.wanted)["ndcg@20"]).all()


def test_a_finished_row_is_not_run_again(built, parts, tmp_path, monkeypatch):
    (first,) = Runs(built, *parts, 30, tmp_path).run(Popularity())
    monkeypatch.delattr(Popularity, "fit")
    (again,) = Runs(built, *parts, 30, tmp_path).run(Popularity())
    assert again["recall@20"].mean() == first["recall@20"].mean() > 0
    with pytest.raises(AttributeError):
        Runs(built, *parts, 31, tmp_path).run(Popularity())


def test_only_the_setting_chosen_on_the_slice_meets_the_test_file(built, parts, tmp_path):
    test, tuning = (
        Runs(built, *parts, 3, tmp_path / "test"),
        Runs(built, *split(parts[0]), 3, tmp_path / "slice"),
    )
    lines = list(Experiments(test, tuning).exchanges())
    assert sum(line.startswith("| Distillation") for line in lines) == 2
    assert len(list(tmp_path.glob("test/*"))) == 3 < len(list(tmp_path.glob("slice/*")))
