"""The device's network."""

from deckg.device.base import DeviceBase


class NetworkPart(DeviceBase):
    pass
