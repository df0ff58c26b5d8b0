import pytest

from harness.networking import fleet
from tests.operators import Operator

__all__ = ["fleet"]


@pytest.fixture
def operator(tmp_path):
    return Operator(tmp_path)
