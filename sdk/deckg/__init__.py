"""The DecKG device SDK: `Device`, and the types that it takes and returns."""

from deckg.device import Device
from deckg.errors import DecKGError
from deckg.history.check_ins import CheckIn
from deckg.history.importing.importer import Imported
from deckg.history.importing.review import Candidate, Doubt
from deckg.learning.recommender import Pick
from deckg.pack.catalogue import Place
from deckg.peers.circles.standing import Circles
from deckg.peers.membership import Synced
from deckg.peers.options import Options
from deckg.peers.owner import PairingOffer, Peer
from deckg.privacy.forgetting import Forgotten
from deckg.privacy.report import PrivacyReport
from deckg.protocol.schedule import Pace, Schedule
from deckg.status import Status

__all__ = [
    "Candidate",
    "CheckIn",
    "Circles",
    "DecKGError",
    "Device",
    "Doubt",
    "Forgotten",
    "Imported",
    "Options",
    "Pace",
    "PairingOffer",
    "Peer",
    "Pick",
    "Place",
    "PrivacyReport",
    "Schedule",
    "Status",
    "Synced",
]
