"""The server that devices talk to. It never sees a check-in."""

from deckg_server.service.registry import Registry
from deckg_server.service.serving import Server, serve

__all__ = ["Registry", "Server", "serve"]
