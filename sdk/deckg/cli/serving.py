"""Commands for the owner's app and the API: serving them, and who may call."""

import io
import sys
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from deckg import api
from deckg.api.admission import TRACKERS, Admission, admit
from deckg.api.site import Site
from deckg.cli import main, pass_device
from deckg.cli.console import FILE, columns, json_option, show, words_argument
from deckg.cli.network import online_options, stay_online
from deckg.device import Device
from deckg.fleet.options import Options
from deckg.home import HomeFolder
from deckg.store import connections


@main.command()
@click.option("--host", default=Site.host, show_default=True, help="Any but loopback is served over TLS.")
@click.option("--port", default=Site.port, show_default=True, help="The port of the app and the API.")
@click.option(
    "--name",
    "names",
    multiple=True,
    metavar="NAME",
    help="A name or address by which phones reach the device. It turns TLS on.  [default: HOSTNAME.local]",
)
@click.option("--certificate", type=FILE, help="Your own, as PEM, in place of the device's authority.")
@click.option("--key", type=FILE, help="The key of your certificate.")
@click.option("--url", metavar="URL", help="The address of your proxy or tunnel, if phones come through one.")
@online_options("peer-")
@pass_device
def serve(device: Device, /, link: str | None, peer_host: str, peer_port: int, **flags: Any) -> None:
    """Stay online as `run` does, and serve the owner's app and the API."""
    site = Site(**{field.name: flags.pop(field.name) for field in fields(Site)})

    @asynccontextmanager
    async def announced() -> AsyncIterator[None]:
        async with api.serve(device, site) as url:
            click.echo(f"Serving {url} to those whom `deckg connect NAME` lets in.")
            yield

    stay_online(device, link, Options(peer_host, peer_port, **flags), announced())


@main.command()
@words_argument("name")
@click.option("--tracker", is_flag=True, help="For a tracking app, which can then only add positions.")
@click.option("--app", type=click.Choice(TRACKERS), help="Which tracking app.  [default: owntracks]")
@json_option
@click.pass_obj
def connect(folder: Path, name: str, tracker: bool, app: str | None, as_json: bool) -> None:
    """Let one phone or program in, under a NAME of your choice."""
    with closing(HomeFolder(folder)) as home:
        admission = admit(home.store, name, app or (TRACKERS[0] if tracker else None))
    if as_json:
        show(admission, as_json, [])
    else:
        _instruct(admission)


def _instruct(admission: Admission) -> None:
    if admission.authority:
        click.echo("If this phone does not trust the device yet, install this as a CA certificate first:")
        _show_link(admission.authority)
        click.echo(f"The phone must show this SHA-256 fingerprint for it:\n  {admission.fingerprint}\n")
    if admission.code:
        click.echo("Open this link within ten minutes. It lets one phone or program in, once:")
    elif admission.link:
        click.echo("Open this link on the phone, to set the tracking app up:")
    if admission.link:
        _show_link(admission.link)
    if admission.settings:
        click.echo("These are the tracking app's settings. They are not shown again:")
        show(None, False, columns((f"  {name}", value) for name, value in admission.settings.items()))


def _show_link(link: str) -> None:
    """As text, and on a terminal as a QR code too: white on black, whatever the terminal's colours."""
    import segno

    if sys.stdout.isatty() and sys.stdout.encoding.lower() == "utf-8":
        segno.make_qr(link).terminal(code := io.StringIO(), compact=True, border=2)
        for line in code.getvalue().splitlines():
            click.secho(line, fg="bright_white", bg="black")
    click.echo(f"  {link}")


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
