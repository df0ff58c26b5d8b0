"""The `deckg` command. Each of its commands parses, calls `Device` and prints."""

from deckg.cli import history, importing, network, places, privacy
from deckg.cli.root import main

__all__ = ["history", "importing", "main", "network", "places", "privacy"]
