import subprocess
import sys

import pytest

from deckg.errors import StoreError
from deckg.files import replacing, write_atomically

KILLED_WHILE_WRITING = """
import os, pathlib, signal, sys
from deckg.files import replacing
with replacing(pathlib.Path(sys.argv[1])) as file:
    file.write(bytes(100_000))
    os.kill(os.getpid(), signal.SIGKILL)
"""


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_kills_leave_the_old_file_and_one_draft_which_the_next_write_removes(tmp_path):
    write_atomically(tmp_path / "a", b"old")
    for _ in range(2):
        assert subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, tmp_path / "a"]).returncode == -9
        assert len(contents(tmp_path)) == 2
    write_atomically(tmp_path / "b", b"other")
    assert contents(tmp_path) == {"a": b"old", "b": b"other"}


def test_a_draft_in_use_is_left_alone(tmp_path):
    with replacing(tmp_path / "a") as file:
        file.write(b"slow")
        write_atomically(tmp_path / "a", b"quick")
    assert contents(tmp_path) == {"a": b"slow"}


def test_a_failed_write_leaves_nothing(tmp_path):
    (tmp_path / "a").mkdir()
    with pytest.raises(StoreError, match="Is a directory"):
        write_atomically(tmp_path / "a", b"")
    assert [file.name for file in tmp_path.iterdir()] == ["a"]
