"""The `deckg` command. Each of its commands parses, calls `Device` and prints."""

from deckg.cli import circles, history, importing, network, places, privacy
from deckg.cli.root import main

__all__ = ["circles", "history", "importing", "main", "network", "places", "privacy"]
