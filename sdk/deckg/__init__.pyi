from . import errors
from .device import Device
from .errors import DecKGError
from .history.check_ins import CheckIn
from .history.importing.importer import Imported
from .history.importing.review import Candidate, Doubt
from .learning.recommender import Pick
from .pack.catalogue import Place
from .peers.circles.standing import Circles
from .peers.membership import Synced
from .peers.options import Options
from .peers.owner import PairingOffer, Peer
from .privacy.forgetting import Forgotten
from .privacy.report import PrivacyReport
from .protocol.schedule import Pace, Schedule
from .status import Status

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
    "errors",
]
