import numpy as np
import pytest

from deckg.errors import InputError
from deckg_server.catalogue import Triples, read_check_ins, read_friends, read_triples


def test_check_ins_keep_their_local_offset(tmp_path):
    path = tmp_path / "check-ins.csv"
    path.write_text("User;Venue ID;Timestamp;Stars\n01;a;2024-06-15T12:00+03:00;4,5\n1;b;15.6.2024 9:00;\n")
    table = read_check_ins(path)
    assert (table.people, table.places) == (["01", "1"], ["a", "b"])
    assert table.times.tolist() == [1718442000, 1718442000]
    assert table.offsets.tolist() == [10800, 0]
    np.testing.assert_equal(table.ratings, [4.5, np.nan])


def test_times_are_all_there_or_all_absent(tmp_path):
    path = tmp_path / "check-ins.csv"
    path.write_text("user_id,place_id,time\n1,a,\n")
    assert read_check_ins(path).times is None
    path.write_text("user_id,place_id,time\n1,a,2024-06-15\n1,a,\n")
    with pytest.raises(InputError, match="line 3: the time is missing"):
        read_check_ins(path)


def test_triples_and_friends(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("Subject\tPredicate\tObject\nPlace:007\tin\tarea:Old Town\n")
    assert read_triples(path) == Triples(["place:007"], ["in"], ["area:Old Town"])
    path.write_text("head,relation,tail\n007,in,area:x\n")
    with pytest.raises(InputError, match="line 2, head: '007' should be written kind:id"):
        read_triples(path)
    path.write_text("friend_id,user_id\nb,a\n")
    assert read_friends(path) == [("a", "b")]


def test_a_relation_has_one_spelling(tmp_path):
    path = tmp_path / "triples.csv"
    rows = (f"place:a,{name},tag:b\n" for name in ("SELLS", "sells", "sells.", "sells", "partOf"))
    path.write_text("head,relation,tail\n" + "".join(rows))
    assert read_triples(path).relations == ["sells"] * 4 + ["partOf"]
