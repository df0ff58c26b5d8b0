"""The `deckg-demo` command. The server package is imported only for a town."""

import asyncio
import importlib.util
import logging
import os
import secrets
import signal
import sys
import threading
import webbrowser
from collections.abc import Coroutine
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import click

from deckg import Device
from deckg.cli.console import FILE, OneLineErrors
from deckg.errors import NotReadyError
from deckg_demo.page import serve_page
from deckg_demo.stage import OwnStage

note = partial(click.echo, err=True)


@click.command(cls=OneLineErrors)
@click.option("--places", type=FILE, help="Put the generated residents in this catalogue.")
@click.option(
    "--devices", type=click.IntRange(4, 40), help="Residents.  [default: 34, or 12 in the terminal]"
)
@click.option("--seed", type=click.IntRange(0, 2**32), default=0, help="For the town and its residents.")
@click.option("--terminal", is_flag=True, help="Tell the story as text, and exit.")
@click.option(
    "--home",
    type=click.Path(file_okay=False, path_type=Path),
    help="Show the real device in this folder, in place of a town.",
)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="Of the page.  [default: any free one]"
)
@click.option("--browser/--no-browser", default=True, help="Open the page.")
def main(
    places: Path | None,
    devices: int | None,
    seed: int,
    terminal: bool,
    home: Path | None,
    port: int,
    browser: bool,
) -> None:
    """Run a server and a town of real devices on this machine, and show them on a web page."""
    if home and (places or terminal):
        raise click.UsageError("--home shows one real device, so it takes neither --places nor --terminal")
    if not home and not all(map(importlib.util.find_spec, ("torch", "duckdb"))):
        raise click.ClickException(
            "a town needs the [server] extra; without it, show a device with --home DIR"
        )
    if home:
        work = _show_device(home.expanduser(), port, browser)
    else:
        work = _run_town(
            places, devices or (12 if terminal else 34), seed, None if terminal else port, browser
        )
    asyncio.run(_until_interrupted(work))


async def _show_device(home: Path, port: int, browser: bool) -> None:
    if not (home / "city.pack").exists():
        raise NotReadyError(f"{home} has no pack; run `deckg --home DIR join LINK` or `install PACK` first")
    with Device(home) as device:
        device.status()  # refuses a damaged folder here, where the owner is looking
        async with serve_page(OwnStage(device, home), port, secrets.token_urlsafe(16)) as link:
            _announce(link, browser)
            await asyncio.Event().wait()


async def _run_town(file: Path | None, size: int, seed: int, port: int | None, browser: bool) -> None:
    """With no `port`, in the terminal."""
    from deckg_demo.terminal import tell
    from deckg_demo.town import Town, pretrain
    from deckg_demo.town_stage import TownStage
    from deckg_server.catalogue import read_places
    from deckg_server.simulation.town import generate_town

    logging.getLogger("deckg").setLevel(logging.ERROR)  # every device would say that the server is off
    places = read_places(file, report=note) if file else generate_town(seed=seed)
    name = file.name.partition(".")[0] if file else "Generated Town"
    note(f"Building {name}: {len(places):,} places, with {size} generated residents.")
    async with Town(places, size, seed) as town:
        if port is None:
            await town.open(await pretrain(name, places, seed))
            await tell(town)
            return
        stage = TownStage(town, generated_places=file is None)
        async with serve_page(stage, port) as link:
            _announce(link, browser)
            await town.open(await pretrain(name, places, seed))
            await stage.play()
            await asyncio.Event().wait()


def _announce(link: str, browser: bool) -> None:
    click.echo(f"The page is at {link} (Ctrl-C ends it)")
    # With no screen, `webbrowser` would take over the terminal with a text browser.
    if browser and (sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()):
        threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()


async def _until_interrupted(work: Coroutine[Any, Any, None]) -> None:
    task = asyncio.create_task(work)
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, lambda: task.cancelling() or task.cancel())
    with suppress(asyncio.CancelledError):
        await task
