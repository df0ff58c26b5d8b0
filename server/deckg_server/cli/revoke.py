from pathlib import Path

import click

from deckg_server.city import City
from deckg_server.cli._city import city_argument
from deckg_server.service.registry import Registry


@click.command()
@city_argument
@click.argument("targets", metavar="NAME|LINK...", nargs=-1, required=True)
def revoke(city: Path, targets: tuple[str, ...]) -> None:
    """Shut devices out for good, or end invites."""
    links = {target for target in targets if "://" in target}
    names = set(targets) - links
    with Registry(City(city)) as registry, registry.store.transaction():
        registry.revoke(names)
        for link in links:
            registry.withdraw(link)
    if names:
        click.echo(f"Revoked {', '.join(sorted(names))}. Devices learn of it from the server and each other.")
    if links:
        click.echo("No more devices can join with that. Those that have joined stay.")
