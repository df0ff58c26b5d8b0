"""The `deckg-server` command. Each module here is one command of the same name.

A module is imported only when its command is named, so each loads only the libraries that it needs.
"""

import importlib
import pkgutil
from collections.abc import Iterator
from contextlib import contextmanager

import click

from deckg.cli.console import Commands

_EXTRAS = {
    "flwr": "federation",
    "httpx": "federation",
    "huggingface_hub": "english",
    "tokenizers": "english",
    "torch": "research",
}


class _Modules(Commands):
    def list_commands(self, ctx: click.Context) -> list[str]:
        names = (module.name for module in pkgutil.iter_modules(__path__))
        return sorted(name.replace("_", "-") for name in names if not name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        name = cmd_name.replace("-", "_")
        with _naming_the_extra():
            command: click.Command = getattr(importlib.import_module(f"{__name__}.{name}"), name)
        return command

    def invoke(self, ctx: click.Context) -> object:
        with _naming_the_extra():
            return super().invoke(ctx)


@contextmanager
def _naming_the_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        extra = _EXTRAS.get(error.name or "", "server")
        raise click.ClickException(
            f"{error.name} is missing; install deckg with its [{extra}] extra"
        ) from error


@click.group(cls=_Modules)
@click.version_option(package_name="deckg")
def main() -> None:
    """Build a city, serve it to devices, and study how they learn."""
