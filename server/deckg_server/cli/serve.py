from pathlib import Path

import click

from deckg.protocol.link import SERVER_PORT
from deckg_server.cli._city import city_argument


@click.command()
@city_argument
@click.option("--host", default="127.0.0.1", show_default=True, help="0.0.0.0 serves other machines too.")
@click.option("--port", default=SERVER_PORT, show_default=True, help="0 takes a free one.")
@click.option("--public-url", metavar="URL", help="The address to put into links, if devices use another.")
@click.option(
    "--mdns/--no-mdns", default=True, help="Let devices on the local network find the server again."
)
def serve(city: Path, host: str, port: int, public_url: str | None, mdns: bool) -> None:
    """Enrol devices, and give them the pack, sub-graphs and neighbours, until interrupted."""
    import asyncio

    from deckg.net.background import interruption, log_to_stderr
    from deckg_server import service

    async def keep_serving() -> None:
        interrupted = interruption()
        with service.serve(city, host=host, port=port, public_url=public_url, mdns=mdns):
            await interrupted.wait()

    log_to_stderr()
    asyncio.run(keep_serving())
