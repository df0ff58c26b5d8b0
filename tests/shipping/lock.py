"""The lock file, constraints.txt, and the systems that it is meant for."""

from packaging.requirements import Requirement

from tests.shipping.installing import LOCK

PYTHONS = "3.11", "3.12", "3.13", "3.14"

# By uv's name for each platform, the values that a requirement's marker sees there.
PLATFORMS = {
    "x86_64-manylinux_2_28": {"sys_platform": "linux", "platform_machine": "x86_64"},
    "aarch64-manylinux_2_28": {"sys_platform": "linux", "platform_machine": "aarch64"},
    "aarch64-apple-darwin": {"sys_platform": "darwin", "platform_machine": "arm64"},
}


def locked_versions(python, platform):
    """The version of each package on that system."""
    system = PLATFORMS[platform] | {"python_version": python, "python_full_version": f"{python}.0"}
    pins = [Requirement(line) for line in LOCK.read_text().splitlines() if not line.startswith("#")]
    return {
        pin.name: str(pin.specifier).removeprefix("==")
        for pin in pins
        if not pin.marker or pin.marker.evaluate(system)
    }
