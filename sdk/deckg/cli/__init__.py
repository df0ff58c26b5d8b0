"""The `deckg` command. Each of its commands parses, calls `Device` and prints."""

from deckg.cli.root import main

__all__ = ["main"]
