import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import OSA

from deckg.pack.keys import KEY, KeyList
from deckg.pack.lists import intersection, union

NUMBERS = st.sets(st.integers(0, 99), max_size=3) | st.sets(st.integers(0, 99), min_size=50)


@given(st.lists(NUMBERS, min_size=1, max_size=3))
def test_ascending_arrays_behave_as_sets(sets):
    arrays = [np.array(sorted(numbers), np.int32) for numbers in sets]
    assert union(*arrays).tolist() == sorted(set.union(*sets))
    assert intersection(*arrays).tolist() == sorted(set.intersection(*sets))


@given(
    st.text("abяю", min_size=3, max_size=7), st.sets(st.text("abcяю", min_size=2, max_size=8), max_size=20)
)
def test_the_glance_at_letters_loses_no_slip_and_no_piece(ending, endings):
    word, words = f"k{ending}", {f"k{other}" for other in (*endings, ending[1:], f"{ending[:-1]}ж")}
    keys, _ = KeyList.of(np.array([other.encode() for other in words], KEY))
    assert {keys[number] for number in keys.slips(word)[0]} == {
        w for w in words if OSA.distance(word, w) == 1
    }
    assert {keys[number] for number in keys.containing(ending.encode())} == {w for w in words if ending in w}
