"""The owner's say in circles."""

import deckg
from deckg.device import arguments
from deckg.device.base import DeviceBase


class CirclesPart(DeviceBase):
    def circles(self) -> "deckg.Circles":
        """The owner's choices, and what the device is doing or waiting for."""
        from deckg.peers.circles.standing import read_circles

        return read_circles(self._home)

    def set_minimum_circle(self, size: int) -> None:
        """Join no smaller circle, and take no tally from a smaller LAN circle.

        The privacy promise holds while fewer than a third of a circle side with its collector, so a
        small circle takes few accomplices to break.
        """
        from deckg.peers.circles import choices

        choices.set_minimum(self._home.store, arguments.whole_number("size", size))

    def approve_network(self, subnet: str | None = None) -> str:
        """Allow LAN circles on a network that the device is on now, and give its name.

        The server learns which devices were in such a circle. The rest of the fleet does not.
        """
        from deckg.peers.circles import choices, networks

        name = networks.choose(None if subnet is None else arguments.text("subnet", subnet))
        choices.approve(self._home.store, name)
        return name

    def withdraw_network(self, subnet: str | None = None) -> None:
        """End the approval of one network, or of all."""
        from deckg.peers.circles import choices

        choices.withdraw(self._home.store, subnet)
