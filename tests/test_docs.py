import ast
import asyncio
import pkgutil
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
from tests.manual import PAGES, ROOT, blocks, commands, inline_code, links, shell_lines

MANUAL = "\n".join(page.read_text() for page in PAGES)
SDK = (ROOT / "docs/owner/sdk.md").read_text()
PROGRAMS = {"deckg": deckg.cli.main, "deckg-server": deckg_server.cli.main, "deckg-demo": deckg_demo.cli.main}
FLAG = re.compile(r"(?<![\w-])--?[a-z][\w-]*")


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.fixture
def beside_a_pack(city, tmp_path, monkeypatch):
    shutil.copy(city.pack_path, tmp_path)
    shutil.unpack_archive(ROOT / "tests/formats/member-model-1.zip", tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("DECKG_HOME", raising=False)


def test_the_python_example_recommends(beside_a_pack, capsys):
    exec(blocks(SDK, "python")[0], {})
    assert capsys.readouterr().out.count("m away") == 5


@pytest.mark.parametrize("page", [page for page in PAGES if "```python" in page.read_text()], ids=name_of)
def test_every_python_example_runs(beside_a_pack, city, tmp_path, monkeypatch, page):
    online = Device.online
    monkeypatch.setattr(Device, "online", lambda device: online(device, QUICK))  # stays on loopback
    with serve(shutil.copytree(city.folder, tmp_path / "serving"), port=0, mdns=False) as server:
        names = {"__name__": "__main__", "link": server.invite(uses=9)}
        for example in blocks(page.read_text(), "python"):
            if coroutine := eval(compile(example, page, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names):
                asyncio.run(coroutine)


def test_the_sdks_commands_run(beside_a_pack):
    for _, *arguments in commands("docs/owner/sdk.md"):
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


@pytest.mark.parametrize("page", [*PAGES, *sorted(ROOT.glob("deploy/*"))], ids=name_of)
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
    paths = re.findall(
        r"(?<![\w/-])(?:benchmarks|demo_app|deploy|export|harness|sdk|server|tests)/[\w./-]+", lines
    )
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
    assert [name for name in commands if not re.search(rf"deckg-server {name}\b", MANUAL)] == []


def exists(name):
    try:
        pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        return False
    return True


def test_the_code_that_it_names_exists():
    names = [found[0] for code in inline_code(MANUAL) if (found := re.match(r"deckg\w*(\.\w+)+", code))]
    fedgrec = inline_code((ROOT / "docs/researcher/fedgrec.md").read_text())
    names += [f"deckg_server.federation.{code}" for code in fedgrec if re.fullmatch(r"\w+(\.\w+){2,}", code)]
    assert [name for name in names if not exists(name)] == []
    assert not exists("deckg.Device.check_out")


def test_the_architectures_folders_exist():
    page = (ROOT / "docs/researcher/architecture.md").read_text()
    tables = re.findall(r"^\| In `(.*?)`.*\n((?:\|.*\n)+)", page, re.MULTILINE)
    paths = [ROOT / folder / name for folder, rows in tables for name in inline_code(rows) if name.islower()]
    assert len(tables) == 2
    assert [name_of(path) for path in paths if not path.exists()] == []


def test_the_pages_that_the_source_names_exist():
    patterns = ("deploy/*", "sdk/**/*.js", "sdk/**/*.py", "server/**/*.py", "benchmarks/**/*.py")
    sources = [source for pattern in patterns for source in ROOT.glob(pattern)]
    named = {page for source in sources for page in re.findall(r"docs/[\w/-]+\.md", source.read_text())}
    assert [page for page in named if not (ROOT / page).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


def test_every_page_can_be_reached_from_the_readme():
    reached = [ROOT / "README.md"]
    for page in reached:
        reached += {target for target, _ in links(page) if target.suffix == ".md"} - set(reached)
    assert [name_of(page) for page in PAGES if page not in reached] == []
