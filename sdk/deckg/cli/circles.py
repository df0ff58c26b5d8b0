"""Commands for circles."""

import click

from deckg.cli.console import json_option, show
from deckg.cli.root import main, pass_device
from deckg.device import Device
from deckg.protocol.private_sum import colluders


@main.group(invoke_without_command=True)
@json_option
@pass_device
def circles(device: Device, as_json: bool) -> None:
    """Show or choose which circles this device joins."""
    if click.get_current_context().invoked_subcommand is None:
        now = device.circles()
        lines = [
            f"Circle: {now.state}",
            f"Smallest circle: {now.minimum}",
            f"Approved networks: {', '.join(now.networks) or 'none'}",
            f"Rounds taken part in: {now.rounds}",
            f"Tallies held: {now.tallies}",
        ]
        show(now, as_json, lines)


@circles.command()
@click.argument("subnet", required=False)
@pass_device
def approve(device: Device, subnet: str | None) -> None:
    """Allow circles on the network that this device is on. The server learns who took part."""
    click.echo(f"Circles may form on {device.approve_network(subnet)}.")


@circles.command()
@click.argument("subnet", required=False)
@pass_device
def withdraw(device: Device, subnet: str | None) -> None:
    """End the approval of SUBNET, or of every network."""
    device.withdraw_network(subnet)
    click.echo(f"Approved networks: {', '.join(device.circles().networks) or 'none'}.")


@circles.command()
@click.argument("size", type=int)
@pass_device
def minimum(device: Device, size: int) -> None:
    """Join no circle of fewer than SIZE devices. The default is 32."""
    device.set_minimum_circle(size)
    click.echo(
        f"The smallest circle is now {size}. In one of that size, your places are safe while up to "
        f"{colluders(size)} members side with the collector. On a LAN, the collector is one of those."
    )
