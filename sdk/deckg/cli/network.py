"""Commands for the server, other devices and circles."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from functools import reduce
from typing import Any

import click

from deckg.cli import main, pass_device
from deckg.cli.console import F, columns, json_option, show
from deckg.device import Device
from deckg.errors import PackError
from deckg.fleet.options import Options
from deckg.protocol.private_sum import colluders


@main.command()
@click.argument("link")
@pass_device
def join(device: Device, link: str) -> None:
    """Join a city with a link from its operator."""
    device.join(link)
    now = device.status()
    show(now, False, [f"Joined {now.city} as {now.name}: {now.places:,} places."])


@main.command()
@json_option
@pass_device
def sync(device: Device, as_json: bool) -> None:
    """Send decoys and a vote; get a sub-graph and neighbours."""
    done = device.sync()
    neighbours = f"{len(done.geographic)} geographic and {len(done.semantic)} semantic neighbours"
    show(done, as_json, [f"Synced: a sub-graph, {neighbours}."])


def _interval(name: str, text: str) -> Callable[[F], F]:
    default = getattr(Options, f"{name}_interval")
    return click.option(
        f"--{name}-interval", type=float, default=default, show_default=True, metavar="SECONDS", help=text
    )


def online_options(prefix: str) -> Callable[[F], F]:
    """The flags of `Options`, and --join. `prefix` goes before --host and --port."""
    options = [
        click.option(
            "--join",
            "link",
            envvar="DECKG_LINK",
            show_envvar=True,
            metavar="LINK",
            help="Join first, if not yet joined.",
        ),
        click.option(
            f"--{prefix}host",
            default=Options.host,
            show_default=True,
            help="The IPv4 address for other devices.",
        ),
        click.option(
            f"--{prefix}port",
            default=Options.port,
            help="The port for other devices.  [default: any free one]",
        ),
        click.option(
            "--peer", "peers", multiple=True, metavar="HOST:PORT", help="A device that mDNS does not find."
        ),
        click.option(
            "--mdns/--no-mdns", default=Options.mdns, help="Find and be found on the local network."
        ),
        _interval("peer", "Between looks at peers."),
        _interval("exchange", "Between requests for paired devices' gradients."),
        _interval("refine", "Between checks for something new from outside. Every 60th refines in any case."),
        _interval("server", "Between questions to the server about packs and revocations."),
        _interval("sync", "From joining to the first automatic sync."),
    ]
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


@main.command()
@online_options("")
@pass_device
def run(device: Device, /, link: str | None, **flags: Any) -> None:
    """Stay online: find peers, sync, join circles, exchange and refine, until interrupted."""
    stay_online(device, link, Options(**flags), nullcontext())


def stay_online(
    device: Device, link: str | None, options: Options, beside: AbstractAsyncContextManager[object]
) -> None:
    """Until the process is interrupted. `beside` is held open meanwhile."""
    import asyncio

    from deckg.cli.allocator import give_back_freed_memory, share_freed_memory
    from deckg.net.background import interruption, log_to_stderr, repeat, running

    share_freed_memory()  # before the first thread gets a heap of its own
    log_to_stderr()
    if not _has_joined(device):
        if link:
            device.join(link)
        else:
            click.echo("Not joined yet, so only refining until `deckg join LINK` is run.", err=True)

    async def wait() -> None:
        interrupted = interruption()
        trimming = repeat(lambda: asyncio.to_thread(give_back_freed_memory), options.refine_interval)
        async with device.online(options), beside, running([trimming]):
            await interrupted.wait()

    asyncio.run(wait())


def _has_joined(device: Device) -> bool:
    try:
        return device.status().name is not None
    except PackError:  # going online is what replaces a damaged pack
        return True


@main.command()
@json_option
@pass_device
def peers(device: Device, as_json: bool) -> None:
    """List the devices within reach, and the paired ones."""
    found = device.peers()
    lines = columns(
        (
            peer.name,
            peer.address or "out of reach",
            ", ".join(fact for fact in ("paired", "exchanged", "neighbour") if getattr(peer, fact)),
        )
        for peer in found
    )
    if not device.status().online:
        lines.append("This device is not online; `deckg run` looks for others.")
    show(found, as_json, lines or ["No other device is within reach."])


@main.command()
@click.argument("name", required=False)
@click.argument("code", nargs=-1)
@click.option("--wait/--no-wait", default=True, help="After showing a code, wait for the other device.")
@json_option
@pass_device
def pair(device: Device, name: str | None, code: tuple[str, ...], wait: bool, as_json: bool) -> None:
    """Pair with a device whose owner may see which places you visit.

    Run it with no arguments on one device, then with the NAME and CODE that it shows on the other.
    """
    if name is None:
        offer = device.offer_pairing()
        lines = [
            "A paired device learns which places you visit. Within ten minutes, run this on it:",
            f"  deckg pair {offer.name} {offer.code}",
        ]
        show(offer, as_json, lines)
        if wait:
            click.echo(f"Paired with {device.wait_for_pairing()}.", err=as_json)
    elif not code:
        raise click.ClickException("the code is missing; `deckg pair` on the other device shows one")
    else:
        device.pair(name, "".join(code))
        show({"name": name}, as_json, [f"Paired with {name}. It will learn which places you visit."])


@main.command()
@click.argument("name")
@pass_device
def unpair(device: Device, name: str) -> None:
    """End a pairing, and drop what was learned from it."""
    device.unpair(name)
    click.echo("Unpaired. The other device drops your gradient when it next reaches this one.")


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
