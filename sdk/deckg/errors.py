"""Every error that DecKG raises on purpose. Each message is one line that names the cause."""


class DecKGError(Exception):
    """The base of all DecKG errors."""


class InputError(DecKGError, ValueError):
    """A file, table or argument cannot be used as given."""


class UnknownPlaceError(InputError):
    """The catalogue has no such place."""


class LinkError(InputError):
    """A join link is malformed, or the server refuses it."""


class PackError(DecKGError):
    """A pack is damaged, foreign, older than the installed one, or too new to read."""


class NotReadyError(DecKGError):
    """An earlier step is missing: no pack is installed, or the device has not joined."""


class StoreError(DecKGError):
    """Stored state cannot be read or written."""


class DiskFullError(StoreError):
    """The same work can succeed once there is room."""


class NetworkError(DecKGError):
    """A server or peer cannot be reached, or refuses the request."""


class ProtocolError(DecKGError):
    """A message is malformed, forged, replayed or out of turn."""


class PrivacyError(DecKGError):
    """Going on would break the privacy promise."""
