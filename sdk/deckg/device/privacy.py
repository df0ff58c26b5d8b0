"""The device's privacy."""

from deckg.device.base import DeviceBase


class PrivacyPart(DeviceBase):
    pass
