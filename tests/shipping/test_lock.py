import itertools
import re
import tomllib

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.shipping.installing import LOCK, ROOT
from tests.shipping.lock import PLATFORMS, PYTHONS, locked_versions


def unmet(requirements):
    """Those that the lock file leaves out, or breaks, on some system."""
    systems = [locked_versions(*system) for system in itertools.product(PYTHONS, PLATFORMS)]
    return {
        str(requirement)
        for requirement, versions in itertools.product(map(Requirement, requirements), systems)
        if (name := canonicalize_name(requirement.name)) not in versions
        or versions[name] not in requirement.specifier
    }


def test_the_lock_file_satisfies_the_project():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    requirements = itertools.chain(project["dependencies"], *project["optional-dependencies"].values())
    assert not unmet(line for line in requirements if not line.startswith("deckg[")), "run `make lock`"


def test_a_stale_lock_file_is_noticed():
    stale = {"numpy<2", "tensorflow", "triton"}  # triton is locked, but only on Linux
    assert unmet({"numpy", *stale}) == stale


def test_the_lock_file_holds_exact_versions_and_names_no_index_or_folder():
    pin_or_comment = re.compile(r"[a-z0-9-]+==[\w.]+( ; [^/]+)?|#[^/]*")
    assert [line for line in LOCK.read_text().splitlines() if not pin_or_comment.fullmatch(line)] == []
