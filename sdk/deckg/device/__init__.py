"""`Device`, the SDK's one entry point. Its methods are grouped by subject, one file each.

A method imports what only it needs (the importer, certificates, the network), so that recommending starts
without any of that.
"""

from deckg.device.circles import CirclesPart
from deckg.device.history import HistoryPart
from deckg.device.network import NetworkPart
from deckg.device.places import PlacesPart
from deckg.device.privacy import PrivacyPart


class Device(PlacesPart, HistoryPart, NetworkPart, CirclesPart, PrivacyPart):
    """One owner's recommender, kept in the folder `home`.

    It is safe to use from several threads, and from several processes on one folder.
    """
