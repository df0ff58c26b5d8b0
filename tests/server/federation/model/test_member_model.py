import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from zipfile import ZipFile
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from deckg.errors import DiskFullError, InputError, NotReadyError, StoreError, UnknownPlaceError
from deckg_server.evaluation.metrics import places_by_person
from deckg_server.federation.inputs.plan import ModelKind, ModelSettings, Privacy
from deckg_server.federation.model import MemberModel
from deckg_server.federation.network import training
from deckg_server.federation.simulation.scenario import FederationScenario, run_scenario

LATER = datetime(2040, 6, 1, 12, tzinfo=UTC)


@pytest.fixture(scope="module")
def train(fields, check_ins, friends):
    def first_model(model, privacy):
        scenario = FederationScenario(ModelSettings(model, dimension=4, neighbours=4, rounds=2), privacy, 3)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(training, "STEPS", (2, 2))
            return run_scenario(fields, check_ins, friends, scenario).models[0]

    return first_model


@pytest.fixture(scope="module")
def trained(train):
    return train(ModelKind.BOTH, Privacy())


@pytest.fixture(scope="module")
def folder(trained, tmp_path_factory):
    trained.save(folder := tmp_path_factory.mktemp("member"))
    return folder


@pytest.fixture(scope="module")
def model(folder):
    return MemberModel.open(folder)


def scores(picks):
    return {pick.place_id: pick.score for pick in picks}


def assert_ranks_alike(saved, trained):
    for person, best in trained.rankings().items():
        found = scores(saved.recommend(person=person))
        assert list(found) == list(best)
        assert found == pytest.approx(best, abs=1e-4)


def test_onnx_ranks_rates_and_foresees_as_torch_does(model, trained, check_ins):
    assert_ranks_alike(model, trained)
    rated = check_ins.people, check_ins.places
    assert model.rate(*rated) == pytest.approx(trained.rate(*rated), abs=1e-4, nan_ok=True)
    for asked in ({"person": model.people[0], "at": LATER}, {"history": ["p1", "p2"]}):
        assert scores(model.recommend(**asked)) == pytest.approx(scores(trained.recommend(**asked)), abs=1e-4)


@pytest.mark.parametrize(
    ("kind", "privacy"),
    [(ModelKind.SPECTRAL, None), (ModelKind.SPECTRAL, Privacy()), (ModelKind.NETWORK, None)],
)
def test_the_other_models_are_saved_too(train, tmp_path, kind, privacy):
    (trained := train(kind, privacy)).save(tmp_path)
    saved = MemberModel.open(tmp_path)
    assert_ranks_alike(saved, trained)
    assert len(saved.recommend(history=["p1", "p2"])) == 20
    assert saved.uses_time == (kind is ModelKind.NETWORK)


def test_a_stranger_with_a_persons_places_gets_that_persons_spectral_picks(train, check_ins):
    model = train(ModelKind.SPECTRAL, Privacy())
    own = places_by_person(check_ins)[person := model.people[3]]
    assert model.recommend(history=own) == model.recommend(person=person)
    with pytest.raises(InputError, match="spectral model alone"):
        model.recommend(person=person, at=LATER)


def test_picks_carry_the_catalogues_names_and_categories(model, village):
    for pick in model.recommend(person=model.people[0]):
        row = village.ids.index(pick.place_id)
        assert (pick.name, pick.category) == (village.names[row], village.categories[row])


def test_only_the_next_visit_may_be_at_a_persons_own_place(model, check_ins):
    own = places_by_person(check_ins)[person := model.people[0]]
    picks = model.recommend(person=person, at=LATER)
    assert picks[0].visited
    assert [pick.visited for pick in picks] == [pick.place_id in own for pick in picks]
    for options in ({}, {"at": LATER, "new_only": True}):
        assert own.isdisjoint(scores(model.recommend(person=person, **options)))


def test_the_next_visit_goes_by_the_citys_clock_and_by_earlier_check_ins_only(model, fields):
    history = [("p1", LATER - timedelta(hours=30)), ("p2", LATER - timedelta(hours=1))]
    picks = model.recommend(history=history, at=LATER)
    on_the_wall = LATER.astimezone(ZoneInfo(fields.zone)).replace(tzinfo=None)
    assert on_the_wall.hour != LATER.hour
    assert model.recommend(history=history, at=on_the_wall) == picks
    assert model.recommend(history=[*history, ("p3", LATER)], at=LATER) == picks
    assert model.recommend(history=history, at=LATER + timedelta(hours=8)) != picks


def test_a_history_file_is_read_as_a_spreadsheet_saves_it(model, tmp_path):
    text = "My visits\r\nVenue ID;Date;Time\r\np1;30.05.2040;12:30\r\ngone;31.05.2040;09:00\r\n"
    (path := tmp_path / "mine.csv").write_text(text, "utf-16")
    notes, when = [], datetime.fromisoformat("2040-05-30 12:30")
    picks = model.recommend(history=path, at=LATER, report=notes.append)
    assert picks == model.recommend(history=[("p1", when)], at=LATER)
    assert notes == ["The catalogue lacks 1 of the history's places, such as 'gone'."]


@pytest.mark.parametrize(
    ("asked", "error", "message"),
    [
        ({"person": "nobody"}, InputError, "no person 'nobody'"),
        ({"history": ["gone"]}, UnknownPlaceError, "none of the history's place ids, such as 'gone'"),
        ({"person": 17}, InputError, "is text, so give '17'"),
        ({"history": ["p1"], "at": "19:00"}, InputError, "must be a datetime"),
        ({"history": []}, InputError, "empty"),
        ({"history": [17]}, InputError, "ids as text"),
        ({"history": ["p1", ("p2", LATER)]}, InputError, "a time, or none"),
        ({"history": ["p1"], "at": LATER}, InputError, "needs a history with times"),
        ({"history": [("p1", LATER)], "at": LATER}, InputError, "no check-in before"),
        ({"history": ["p1"], "count": 129}, InputError, "from 1 to 128"),
        ({}, InputError, "either a person or a history"),
    ],
)
def test_bad_questions_name_their_cause(model, asked, error, message):
    with pytest.raises(error, match=message):
        model.recommend(**asked)


def test_several_peoples_check_ins_are_no_history(model, check_ins):
    with pytest.raises(InputError, match="60 values of user_id"):
        model.recommend(history=replace(check_ins, times=None))


def test_recommending_imports_neither_torch_nor_flower(folder, model):
    script = (
        "import sys; from deckg_server.cli import main;"
        "main(sys.argv[1:], standalone_mode=False); assert not {'torch', 'flwr'} & sys.modules.keys()"
    )
    arguments = "federate", "recommend", folder, "--person", model.people[0], "--count=1"
    result = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, check=True)
    assert model.recommend(1, person=model.people[0])[0].name in result.stdout.decode()


def test_the_file_opens_by_itself_and_a_folder_of_members_names_one(folder, model):
    assert MemberModel.open(folder / "model.zip").people == model.people
    with pytest.raises(NotReadyError, match="name one member, such as"):
        MemberModel.open(folder.parent)


def test_a_missing_model_and_a_later_format_are_refused(tmp_path):
    with pytest.raises(NotReadyError, match="federate member"):
        MemberModel.open(tmp_path)
    with ZipFile(tmp_path / "model.zip", "w") as archive:
        archive.writestr("format", "2")
    with pytest.raises(StoreError, match=r"has format 2.*upgrade"):
        MemberModel.open(tmp_path)


def test_damage_is_refused_or_harmless(folder, model, tmp_path):
    whole, refused = (folder / "model.zip").read_bytes(), 0
    picks, rng = model.recommend(history=["p1"]), np.random.default_rng(0)
    for at in [*rng.integers(len(whole), size=20), *range(len(whole) - 70, len(whole), 7)]:
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x11]) + whole[at + 1 :]):
            (tmp_path / "model.zip").write_bytes(damaged)
            try:
                assert MemberModel.open(tmp_path).recommend(history=["p1"]) == picks
            except StoreError as error:
                refused += "is damaged" in str(error)
    assert refused > 45


def test_a_save_that_fails_keeps_the_earlier_model(model, tmp_path, monkeypatch):
    def no_room(*arguments, **options):
        raise OSError(28, "No space left on device")

    model.save(tmp_path)
    earlier = (path := tmp_path / "model.zip").read_bytes()
    monkeypatch.setattr(np, "save", no_room)
    with pytest.raises(DiskFullError):
        model.save(tmp_path)
    assert [one.read_bytes() for one in tmp_path.iterdir()] == [earlier]
    assert path.stat().st_mode & 0o077 == 0
