"""What a device holds, seen as a second process on its folder would see it."""

from deckg.home import HomeFolder
from deckg.learner import Learner


def opened(device):
    return HomeFolder(device.home)


def gradient_of(device):
    """What a paired device would get now."""
    return Learner(opened(device)).gradient()
