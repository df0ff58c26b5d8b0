"""The DecKG device SDK."""

from deckg.device import Device
from deckg.errors import DecKGError
from deckg.history.check_ins import CheckIn
from deckg.learning.recommender import Pick
from deckg.pack.catalogue import Place
from deckg.status import Status

__all__ = ["CheckIn", "DecKGError", "Device", "Pick", "Place", "Status"]
