import re
from pathlib import Path

import deckg

APP = Path(deckg.__file__).with_name("app")


def test_the_phone_keeps_every_file_that_the_app_needs():
    listed = re.search(r"const FILES = \[(.*?)\]", (APP / "service-worker.js").read_text(), re.DOTALL)[1]
    files = {file.relative_to(APP).as_posix() for file in APP.rglob("*.*") if file.suffix != ".md"}
    assert set(re.findall(r'"(.+?)"', listed)) == files - {"index.html", "service-worker.js"} | {"./"}


def test_each_vendored_library_has_its_licence():
    assert all((folder / "LICENSE").exists() for folder in (APP / "vendor").iterdir() if folder.is_dir())
