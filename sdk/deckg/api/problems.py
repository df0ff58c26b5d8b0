"""Errors as the API gives them: a status, a type that a program can test, and a message for a person."""

from enum import Enum

from msgspec import Struct

from deckg import errors


class ProblemType(Enum):
    INPUT = "input"
    UNKNOWN_PLACE = "unknown_place"
    LINK = "link"
    PACK = "pack"
    NOT_CONNECTED = "not_connected"
    FORBIDDEN = "forbidden"
    NOT_FOUND = "not_found"
    METHOD = "method"
    TIMEOUT = "timeout"
    NOT_READY = "not_ready"
    PRIVACY = "privacy"
    ALREADY_DONE = "already_done"
    KEY_REUSED = "key_reused"
    TOO_LARGE = "too_large"
    TOO_MANY = "too_many"
    INTERNAL = "internal"
    STORE = "store"
    NETWORK = "network"
    DISK_FULL = "disk_full"


STATUSES = {
    ProblemType.INPUT: 400,
    ProblemType.UNKNOWN_PLACE: 400,
    ProblemType.LINK: 400,
    ProblemType.PACK: 400,
    ProblemType.NOT_CONNECTED: 401,
    ProblemType.FORBIDDEN: 403,
    ProblemType.NOT_FOUND: 404,
    ProblemType.METHOD: 405,
    ProblemType.TIMEOUT: 408,
    ProblemType.NOT_READY: 409,
    ProblemType.PRIVACY: 409,
    ProblemType.ALREADY_DONE: 409,
    ProblemType.KEY_REUSED: 409,
    ProblemType.TOO_LARGE: 413,
    ProblemType.TOO_MANY: 429,
    ProblemType.INTERNAL: 500,
    ProblemType.STORE: 500,
    ProblemType.NETWORK: 502,
    ProblemType.DISK_FULL: 507,
}

_OF_ERRORS: dict[type, ProblemType] = {
    errors.InputError: ProblemType.INPUT,
    errors.UnknownPlaceError: ProblemType.UNKNOWN_PLACE,
    errors.LinkError: ProblemType.LINK,
    errors.PackError: ProblemType.PACK,
    errors.NotReadyError: ProblemType.NOT_READY,
    errors.PrivacyError: ProblemType.PRIVACY,
    errors.StoreError: ProblemType.STORE,
    errors.DiskFullError: ProblemType.DISK_FULL,
    errors.NetworkError: ProblemType.NETWORK,
    errors.ProtocolError: ProblemType.NETWORK,
    errors.DecKGError: ProblemType.INTERNAL,
}


class Problem(Struct, frozen=True):
    """The body of every error."""

    type: ProblemType
    message: str


class ProblemError(errors.DecKGError):
    """An error that only HTTP has."""

    def __init__(self, kind: ProblemType, message: str) -> None:
        super().__init__(message)
        self.kind = kind


def problem_of(error: errors.DecKGError) -> Problem:
    if isinstance(error, ProblemError):
        return Problem(error.kind, str(error))
    kind = next(_OF_ERRORS[base] for base in type(error).__mro__ if base in _OF_ERRORS)
    return Problem(kind, str(error).encode(errors="replace").decode())
