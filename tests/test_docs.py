import re
import shlex
import shutil
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

import deckg.cli
import deckg_server.cli
from deckg import Device

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)
SDK = (ROOT / "docs" / "sdk.md").read_text()


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)


@pytest.fixture
def beside_a_pack(city, tmp_path, monkeypatch):
    shutil.copy(city.pack_path, tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("DECKG_HOME", raising=False)


@pytest.mark.parametrize("page", ["README.md", "docs/sdk.md"])
def test_the_python_example_runs(beside_a_pack, capsys, page):
    (example,) = blocks((ROOT / page).read_text(), "python")
    exec(example, {})
    assert capsys.readouterr().out.count("m away") == 5


def test_the_sdks_commands_run(beside_a_pack):
    (example,) = blocks(SDK, "sh")
    for line in example.splitlines():
        result = CliRunner().invoke(deckg.cli.main, shlex.split(line)[1:])
        assert result.exit_code == 0, result.output
    assert '"check_ins":1' in result.output


def test_every_method_and_command_is_documented():
    methods = [name for name in dir(Device) if not name.startswith("_")]
    assert [name for name in methods if not re.search(rf"`{name}\b", SDK)] == []
    assert [name for name in deckg.cli.main.list_commands(None) if f"`deckg {name}`" not in SDK] == []
    commands = deckg_server.cli.main.list_commands(click.Context(deckg_server.cli.main))
    assert [name for name in commands if not re.search(rf"deckg-server {name}\b|`{name} CITY", MANUAL)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
