"""The README and the docs, taken apart for the tests that check them."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def blocks(text, *languages):
    return [body for language, body in _BLOCK.findall(text) if language in languages]


def shell_lines(text):
    """The lines of the blocks that are not Python, without their comments."""
    lines = "".join(blocks(text, "", "sh")).replace("\\\n", " ").splitlines()
    return [re.sub(r"(^|\s)#.*", "", line).strip() for line in lines]


def inline_code(text):
    return [" ".join(code.split()) for code in re.findall(r"`([^`]+)`", _BLOCK.sub("", text))]


def commands(text):
    """The words of each line that a reader would type to run one of this project's programs."""
    return [shlex.split(line) for line in shell_lines(text) if line.startswith("deckg")]
