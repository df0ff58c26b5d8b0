"""The rules of docs/researcher/architecture.md that an import contract cannot state."""

import re
from collections import defaultdict

from tests.manual import ROOT


def sources(*folders):
    files = (file for folder in folders for file in (ROOT / folder).rglob("*.py"))
    return {str(file.relative_to(ROOT)): file.read_text() for file in files}


def found_in(pattern, texts):
    files = defaultdict(set)
    for file, text in texts.items():
        for name in re.findall(pattern, text, re.MULTILINE):
            files[name].add(file)
    return files


def repeated(files):
    return {name: sorted(where) for name, where in files.items() if len(where) > 1}


def test_each_of_a_devices_tables_has_one_writer():
    writers = found_in(r"(?:INTO|UPDATE|DELETE FROM) ([a-z_]+)\b", sources("sdk"))
    assert writers["check_ins"] == {"sdk/deckg/store/check_ins.py"}
    assert repeated(writers) == {}
    assert "check_ins" not in found_in(
        r"(?:INTO|UPDATE|DELETE FROM) ([a-z_]+)\b", sources("server", "demo_app")
    )


def test_inserts_name_their_columns():
    assert found_in(r"INTO (\w+)[\s\"]+(?:VALUES|SELECT)", sources("sdk", "server", "demo_app")) == {}


def test_no_two_classes_share_a_name():
    classes = found_in(r"^class (\w+)", sources("sdk", "export", "server", "demo_app"))
    assert "Device" in classes
    assert repeated(classes) == {}


def test_nothing_reaches_into_a_device():
    outside = sources("server", "demo_app", "tests", "harness", "benchmarks")
    assert found_in(r"(?<!self)\._(home|learner)\b", outside) == {}


def test_benchmarks_need_no_tests():
    assert found_in(r"^\s*(?:from|import) (tests)\b", sources("benchmarks", "harness")) == {}
