import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deckg.errors import InputError
from deckg.reading.jsonstream import records

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**53), 2**53) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text("abc"), inner),
    max_leaves=10,
)


def read(path, text):
    path.write_text(text, encoding="utf-8")
    return list(records(path, {"items"}, max_values=1_000, skip={"bulk"}))


@given(st.lists(st.dictionaries(st.text("abc"), VALUES), min_size=1, max_size=4))
def test_records_in_an_array_under_a_key_or_a_line_each(tmp_path_factory, items):
    path = tmp_path_factory.getbasetemp() / "records.json"
    assert read(path, json.dumps(items)) == items
    assert read(path, json.dumps({"count": 1, "items": items, "more": [{}]})) == items
    assert read(path, "\n".join(map(json.dumps, items))) == items


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[{"a": 1}, {"a"', "not valid JSON"),
        ("[" * 100_000, "levels deep"),
        ('{"bulk": ' + "[" * 100_000, "levels deep"),
        (json.dumps([{"a": [0] * 2_000}]), "1,000 values"),
        (json.dumps({"k" * 200_000: 0}), "1,000 values"),
        ('["' + "x" * 5_000_000, "4,000,000 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_broken_and_oversized_files(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "bad.json", text)


def test_memory_does_not_grow_with_the_file(tmp_path):
    path = tmp_path / "large.json"
    path.write_text(json.dumps({"bulk": ["x" * 500] * 10_000, "items": [{"a": "x" * 500}] * 10_000}))
    tracemalloc.start()
    try:
        assert sum(1 for _ in records(path, {"items"}, max_values=1_000, skip={"bulk"})) == 10_000
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()
