"""Runs one of Flower's programs until standard input closes, which it does when the parent dies.

python -m deckg_server.federation.transport.launcher superlink|supernode [the program's options]
"""

import os
import signal
import sys
import threading
from importlib.metadata import distribution

from deckg_server.federation.transport import override
from deckg_server.federation.transport.control import TOKEN_VARIABLE, ControlToken


def main(kind: str) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    program = distribution("flwr").entry_points[f"flower-{kind}"].load()
    if kind == "superlink":
        token = ControlToken(os.environ[TOKEN_VARIABLE])
        override(sys.modules[program.__module__], "load_control_authn_plugin", lambda: token)
    program()


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # nothing is ever written
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    main(sys.argv.pop(1))
