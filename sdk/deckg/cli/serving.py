"""Commands for the owner's app and the API: serving them, and who may call."""

import time
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from deckg.cli import main, pass_device
from deckg.cli.console import columns, json_option, show, words_argument
from deckg.cli.network import online_options, stay_online
from deckg.device import Device
from deckg.fleet.options import Options
from deckg.home import HomeFolder
from deckg.store import connections

PORT = 8737


@main.command()
@click.option("--port", default=PORT, type=click.IntRange(0, 65535), show_default=True, help="Of the app.")
@online_options("peer-")
@pass_device
def serve(
    device: Device, /, port: int, link: str | None, peer_host: str, peer_port: int, **flags: Any
) -> None:
    """Stay online as `run` does, and serve the owner's app and the API."""
    from contextlib import asynccontextmanager

    from deckg.api.serving import serving

    @asynccontextmanager
    async def announced() -> Any:
        async with serving(device, port) as url:
            click.echo(f"Serving {url}. `deckg connect NAME` lets a phone or program in.")
            yield

    stay_online(device, link, Options(peer_host, peer_port, **flags), announced())


@main.command()
@words_argument("name")
@json_option
@click.pass_obj
def connect(folder: Path, name: str, as_json: bool) -> None:
    """Let one phone or program in, under a NAME of your choice."""
    with closing(HomeFolder(folder)) as home:
        link = f"http://127.0.0.1:{PORT}/#{connections.add(home.store, name, time.time())}"
    show({"link": link}, as_json, ["Open this link within ten minutes. It works once.", link])


@main.command("connections")
@json_option
@click.pass_obj
def list_connections(folder: Path, as_json: bool) -> None:
    """List the phones and programs that are let in."""
    with closing(HomeFolder(folder)) as home:
        found = connections.listed(home.store, time.time())
    rows = [
        (
            one.name,
            "adds positions" if one.tracker else "may do everything",
            "its link is not used yet" if one.waiting else f"since {one.made:%Y-%m-%d %H:%M}",
        )
        for one in found
    ]
    show(found, as_json, columns(rows) or ["Nothing is connected; `deckg connect NAME` lets a phone in."])


@main.command()
@words_argument("name")
@click.pass_obj
def disconnect(folder: Path, name: str) -> None:
    """Shut a phone or program out, at once."""
    with closing(HomeFolder(folder)) as home:
        connections.remove(home.store, name)
    show(None, False, [f"Disconnected {name}."])
