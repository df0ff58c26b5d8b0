"""Flower carries the messages. No other package imports it.

Left to itself, Flower runs the code that the coordinator sends in an app bundle on every member's machine,
where that code could read the check-ins. So its two programs run with process isolation, in which they
execute nothing, and DecKG's own processes claim their tasks. Flower has no public API for that, so the
release is checked here, before any of its internals is imported.
"""

import os
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version

from deckg.errors import NotReadyError

FLOWER_RELEASE = "1.42"

os.environ.update(FLWR_TELEMETRY_ENABLED="0", FLWR_DISABLE_UPDATE_CHECK="1")  # Flower reads them on import


def check_release(installed: str) -> None:
    if not installed.startswith(f"{FLOWER_RELEASE}."):
        raise NotReadyError(
            f"a federation needs Flower {FLOWER_RELEASE}, not {installed};"
            " install deckg with its [federation] extra"
        )


def override(owner: object, name: str, value: object) -> None:
    """Replace one of Flower's internals. A plain assignment would succeed even if Flower had dropped it."""
    if name not in dir(owner):
        raise NotReadyError(f"this Flower has no {name}, which a federation cannot safely run without")
    setattr(owner, name, value)


with suppress(PackageNotFoundError):  # the import of Flower then says what to install
    check_release(version("flwr"))
