"""The README and the docs, taken apart for the tests that check them."""

import re
import shlex
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]

_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)


def blocks(text, *languages):
    return [textwrap.dedent(body) for language, body in _BLOCK.findall(text) if language in languages]


def shell_lines(text, languages=("", "sh", "console")):
    """The lines of the blocks that show a terminal, without their comments."""
    lines = "".join(blocks(text, *languages)).replace("\\\n", " ").splitlines()
    return [re.sub(r"(^|\s)#.*", "", line).strip() for line in lines]


def inline_code(text):
    return [" ".join(code.split()) for code in re.findall(r"`([^`]+)`", _BLOCK.sub("", text))]


def commands(page):
    """The words of each line that a reader would type to run one of this project's programs."""
    lines = shell_lines((ROOT / page).read_text(), ["sh"])
    return [shlex.split(line) for line in lines if line.startswith("deckg")]


def links(page):
    """The file and the anchor of each link and picture that stays inside the project."""
    found = re.findall(r'(?:\]\(|src=")(?!https?:)([^)#"]*)#?([^)"]*)', page.read_text())
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]
