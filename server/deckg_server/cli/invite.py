from pathlib import Path

import click

from deckg.protocol.link import SERVER_PORT, Address
from deckg_server.city import City
from deckg_server.cli._city import city_argument
from deckg_server.service.registry import INVITE_DAYS, Registry


@click.command()
@city_argument
@click.option("--uses", default=1, show_default=True, help="How many devices may join with it.")
@click.option("--days", type=float, default=INVITE_DAYS, show_default=True, help="Until it expires.")
@click.option(
    "--public-url", metavar="URL", help="The server's address.  [default: that of its latest start]"
)
def invite(city: Path, uses: int, days: float, public_url: str | None) -> None:
    """Print a link with which devices join."""
    address = Address.parse(public_url, SERVER_PORT) if public_url else None
    with Registry(City(city)) as registry:
        click.echo(registry.invite(uses, days, address))
        if address is None and registry.address is None:
            click.echo(
                "The server has not run yet, so the link names this machine's loopback address.", err=True
            )
