"""The SDK as an app may bundle it: in a zip on Python's path."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import deckg
from deckg import Device

PACKAGE = Path(deckg.__file__).parent
RECOMMENDING = """
import sys, deckg, deckg.api
from deckg.pack.kinds import is_sensitive
assert ".zip" in deckg.__file__ and is_sensitive("Zahnarztpraxis") and not is_sensitive("Kneipe")
with deckg.Device(sys.argv[1]) as device:
    device.install(sys.argv[2])
    device.check_in("p1")
    device.refine()
    print(*(pick.place.id for pick in device.recommend(3, new_only=True)))
"""
CACHING = """
import pathlib, sys
from deckg.cache import kept
print(kept(pathlib.Path(sys.argv[1]), "the same sources", str, lambda: sys.argv[2]))
"""


@pytest.fixture
def run_zipped(tmp_path):
    def run(program, *arguments, changed=None):
        with zipfile.ZipFile(tmp_path / "app.zip", "w") as bundle:
            for file in PACKAGE.rglob("*"):
                if file.is_file() and "__pycache__" not in file.parts:
                    data = file.read_bytes()
                    data = data[:-1] + b" " if file.name == changed else data
                    bundle.writestr(str(file.relative_to(PACKAGE.parent)), data)
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "app.zip")}
        command = [sys.executable, "-c", program, *arguments]
        return subprocess.check_output(command, env=environment, cwd=tmp_path, text=True).split()

    return run


def test_it_stores_learns_and_recommends(run_zipped, city, tmp_path):
    picks = run_zipped(RECOMMENDING, tmp_path / "home", city.pack_path)
    with Device(tmp_path / "home") as device:
        assert len(picks) == 3 and picks == [pick.place.id for pick in device.recommend(3, new_only=True)]


@pytest.mark.parametrize("changed", ["english.py", "kinds.npy"])
def test_another_release_does_not_use_its_cache(run_zipped, tmp_path, changed):
    assert run_zipped(CACHING, tmp_path / "a.cache", "first") == ["first"]
    assert run_zipped(CACHING, tmp_path / "a.cache", "second") == ["first"]
    assert run_zipped(CACHING, tmp_path / "a.cache", "third", changed=changed) == ["third"]
