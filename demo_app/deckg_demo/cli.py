"""The `deckg-demo` command. The server package is imported only for a town."""

import asyncio
import importlib.util
import logging
import os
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

from deckg.cli.console import FILE, OneLineErrors

note = partial(click.echo, err=True)


@click.command(cls=OneLineErrors)
@click.option("--places", type=FILE, help="Put the generated residents in this catalogue.")
@click.option("--devices", type=click.IntRange(4, 40), default=34, show_default=True, help="Residents.")
@click.option("--seed", type=click.IntRange(0, 2**32), default=0, help="For the town and its residents.")
@click.option("--terminal", is_flag=True, help="Tell the story as text, and exit.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="Of the page.  [default: any free one]"
)
@click.option("--browser/--no-browser", default=True, help="Open the page.")
def main(places: Path | None, devices: int, seed: int, terminal: bool, port: int, browser: bool) -> None:
    """Run a server and a town of real devices on this machine, and show them on a web page.

    For the app of your own device, see `deckg serve`.
    """
    if not all(map(importlib.util.find_spec, ("scipy", "duckdb"))):
        raise click.ClickException("a town needs the [server] extra; `deckg serve` shows your own device")
    asyncio.run(_until_interrupted(_run_town(places, devices, seed, None if terminal else port, browser)))


async def _run_town(file: Path | None, size: int, seed: int, port: int | None, browser: bool) -> None:
    """With no `port`, in the terminal."""
    from deckg_demo.page import Story, serve_page
    from deckg_demo.terminal import tell
    from deckg_demo.town import Town, build_in_background
    from deckg_server.catalogue import read_places
    from deckg_server.mapping.generated import generate_map
    from deckg_server.mapping.osm import read_map
    from deckg_server.simulation.town import generate_town

    logging.getLogger("deckg").setLevel(logging.ERROR)  # every device would say that the server is off
    places = read_places(file, report=note) if file else generate_town(seed=seed)
    name = file.name.partition(".")[0] if file else "Generated Town"
    note(f"Building {name}: {len(places):,} places, with {size} generated residents.")
    async with Town(places, size, seed) as town:
        if port is None:
            await town.open(await build_in_background(name, places, seed))
            await tell(town)
            return
        story = Story(town, generated_places=file is None)
        async with serve_page(story, port) as link:
            _announce(link, browser)
            streets = (lambda: read_map([file], places)) if file else (lambda: generate_map(places))
            await town.open(await build_in_background(name, places, seed, streets))
            await story.play()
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
