import ast
import asyncio
import re
import shutil

import click
import pytest
from click.testing import CliRunner

import deckg.cli
import deckg_demo.cli
import deckg_server.cli
from deckg import Device
from deckg_server.service import serve
from harness.networking import QUICK
from tests.manual import PAGES, ROOT, blocks, commands, inline_code, shell_lines

MANUAL = "\n".join(page.read_text() for page in PAGES)
SDK = (ROOT / "docs" / "sdk.md").read_text()
PROGRAMS = {"deckg": deckg.cli.main, "deckg-server": deckg_server.cli.main, "deckg-demo": deckg_demo.cli.main}
FLAG = re.compile(r"(?<![\w-])--?[a-z][\w-]*")


@pytest.fixture
def beside_a_pack(city, tmp_path, monkeypatch):
    shutil.copy(city.pack_path, tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("DECKG_HOME", raising=False)


@pytest.mark.parametrize("page", ["README.md", "docs/sdk.md"])
def test_the_python_example_recommends(beside_a_pack, capsys, page):
    exec(blocks((ROOT / page).read_text(), "python")[0], {})
    assert capsys.readouterr().out.count("m away") == 5


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text()], ids=lambda page: page.name
)
def test_every_python_example_runs(beside_a_pack, city, tmp_path, monkeypatch, page):
    online = Device.online
    monkeypatch.setattr(Device, "online", lambda device: online(device, QUICK))  # stays on loopback
    with serve(shutil.copytree(city.folder, tmp_path / "serving"), port=0, mdns=False) as server:
        names = {"__name__": "__main__", "link": server.invite(uses=9)}
        for example in blocks(page.read_text(), "python"):
            if coroutine := eval(compile(example, page, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names):
                asyncio.run(coroutine)


def test_the_sdks_commands_run(beside_a_pack):
    for _, *arguments in commands(SDK):
        result = CliRunner().invoke(deckg.cli.main, arguments)
        assert result.exit_code == 0, result.output
    assert '"check_ins":1' in result.output


def flags_of(command):
    return {
        flag for one in command.get_params(click.Context(command)) for flag in one.opts + one.secondary_opts
    }


def children(command):
    context = click.Context(command)
    names = command.list_commands(context) if isinstance(command, click.Group) else []
    return {name: command.get_command(context, name) for name in names}


def family(command):
    return [command, *(one for child in children(command).values() for one in family(child))]


def unknown_words(line):
    """The commands and flags that do not exist, in a line that runs one of the programs."""
    if not (found := re.search(r"(?:^|\$ |/bin/)(deckg(?:-server|-demo)?) (.*)", line)):
        return []
    command, unknown, previous = PROGRAMS[found[1]], [], ""
    for word in re.split(r"[\s\[\]=]+", found[2]):
        if FLAG.fullmatch(word):
            unknown += [word] * (word not in flags_of(command))
        elif (below := children(command)) and word.islower() and previous != "--home":
            unknown += [word] * (word not in below)
            command = below.get(word, command)
        previous = word
    return unknown


def test_a_wrong_command_or_flag_is_noticed():
    assert unknown_words("sudo /opt/bin/deckg --home /srv/deckg stat") == ["stat"]
    assert unknown_words("deckg-server federate init hub [--name N] [--seed N]") == ["--seed"]


@pytest.mark.parametrize("page", [*PAGES, *sorted(ROOT.glob("deploy/*"))], ids=lambda page: page.name)
def test_commands_and_their_flags_exist(page):
    text = page.read_text()
    lines = shell_lines(text) + inline_code(text) + re.findall(r"ExecStart=(.*)", text)
    assert {line: unknown for line in lines if (unknown := unknown_words(line))} == {}


def test_flags_that_stand_alone_exist():
    known = {flag for program in PROGRAMS.values() for one in family(program) for flag in flags_of(one)}
    known |= {flag for script in ROOT.glob("benchmarks/**/*.py") for flag in FLAG.findall(script.read_text())}
    alone = [code for code in inline_code(MANUAL) if re.match(r"([a-z-]+ (CITY )?){0,2}--[a-z]", code)]
    assert {flag for code in alone for flag in FLAG.findall(code)} - known == set()


def test_the_scripts_and_targets_that_it_names_exist():
    lines = "\n".join(shell_lines(MANUAL) + inline_code(MANUAL))
    modules = {module.replace(".", "/") for module in re.findall(r"-m (benchmarks[\w.]+)", lines)}
    assert [
        name for name in modules if not (ROOT / name).is_dir() and not (ROOT / f"{name}.py").exists()
    ] == []
    paths = re.findall(r"(?<![\w/])(?:benchmarks|deploy|export|sdk|tests)/[\w./-]+", lines)
    assert [path for path in paths if not (ROOT / path).exists()] == []
    assert unknown_targets(lines) == set()


def unknown_targets(lines):
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    return set(re.findall(r"^make ([\w-]+)", lines, re.MULTILINE)) - set(targets)


def test_a_wrong_target_is_noticed():
    assert unknown_targets("make test-installs\nmake test-nothing ARGS=-x") == {"test-nothing"}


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
