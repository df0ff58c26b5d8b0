"""The `deckg` command. The other modules add theirs, each of which parses, calls `Device` and prints."""

import functools
import importlib
from collections.abc import Callable
from pathlib import Path
from typing import Concatenate, ParamSpec

import click

from deckg.cli.console import Commands
from deckg.device import Device
from deckg.home import DEFAULT_HOME

P = ParamSpec("P")


_MODULES = ("places", "history", "say", "network", "privacy", "serving")  # the quickest to load first


class _LoadedOnUse(Commands):
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        self._load(until=cmd_name)
        return super().get_command(ctx, cmd_name)

    def list_commands(self, ctx: click.Context) -> list[str]:
        self._load()
        return super().list_commands(ctx)

    def _load(self, until: str | None = None) -> None:
        for module in _MODULES:
            if until not in self.commands:
                importlib.import_module(f"deckg.cli.{module}")


@click.group(cls=_LoadedOnUse)
@click.option(
    "--home",
    type=click.Path(file_okay=False, path_type=Path),
    default=DEFAULT_HOME,
    envvar="DECKG_HOME",
    show_default=True,
    show_envvar=True,
    help="The device's folder.",
)
@click.version_option(package_name="deckg")
@click.pass_context
def main(context: click.Context, home: Path) -> None:
    """Place recommendations that keep your history on this device."""
    context.obj = home


def pass_device(command: Callable[Concatenate[Device, P], None]) -> Callable[P, None]:
    @functools.wraps(command)
    def with_device(*args: P.args, **kwargs: P.kwargs) -> None:
        with Device(click.get_current_context().obj) as device:
            command(device, *args, **kwargs)

    return with_device
