from . import errors
from .device import Device
from .errors import DecKGError
from .fleet.membership import Synced
from .fleet.options import Options
from .fleet.presence import PairingOffer
from .history.doubts import Candidate, Doubt
from .history.forgetting import Forgotten
from .history.importer import Imported
from .history.say import Opinion
from .history.stays import Fix
from .owner.report import PrivacyReport
from .owner.status import Circles, Peer, Status
from .pack.catalogue import Place
from .protocol.schedule import Pace, Schedule
from .ranking.reasons import Because
from .ranking.recommender import Pick
from .search.interpretation import Interpretation, Term
from .store.check_ins import CheckIn

__all__ = [
    "Because",
    "Candidate",
    "CheckIn",
    "Circles",
    "DecKGError",
    "Device",
    "Doubt",
    "Fix",
    "Forgotten",
    "Imported",
    "Interpretation",
    "Opinion",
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
    "Term",
    "errors",
]
