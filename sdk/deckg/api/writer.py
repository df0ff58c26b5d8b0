"""Writes that count once, however often they are sent."""

import hashlib
import time
from contextlib import nullcontext

import msgspec

from deckg.api.operations import Effect, Operation
from deckg.api.problems import ProblemError, ProblemType
from deckg.device import Device
from deckg.home import HomeFolder
from deckg.store import connections, receipts
from deckg.store.receipts import Receipt


class Writer(Device):
    """The same device, opened again: a write that waits for an import then keeps no read waiting."""

    def __init__(self, device: Device) -> None:
        self._open(HomeFolder(device.home, device._home.pack_file))

    def once(self, operation: Operation, arguments: msgspec.Struct, key: str | None) -> bytes:
        """The reply, as JSON. A receipt is committed with the write, so a kill keeps both or neither."""
        effect, request = operation.effect, _digest([operation.name, arguments])
        key_digest = None if key is None else _digest(key.encode(errors="replace"))
        with nullcontext() if effect is Effect.SCRUBS else self._store.transaction():
            earlier = receipts.find(self._store, key_digest, request, time.time())
            if earlier and not (effect is Effect.SETS and earlier.is_last and earlier.request == request):
                return _repeated(earlier, request)
            reply = msgspec.json.encode(operation.bound(arguments)(self))
            if not earlier:
                # No other reply is kept, as it would outlast what it names. Even a digest tells of a place.
                kept = (
                    None if effect is Effect.SCRUBS else request,
                    reply if effect is Effect.ADDS else None,
                )
                receipts.add(self._store, key_digest, *kept, time.time())
        return reply

    def redeem(self, code: str) -> tuple[str, str] | None:
        return connections.redeem(self._store, code, time.time())


def _repeated(earlier: Receipt, request: bytes) -> bytes:
    if earlier.request not in (None, request):
        raise ProblemError(ProblemType.KEY_REUSED, "this Idempotency-Key was used for another request")
    if earlier.reply is None:
        raise ProblemError(ProblemType.ALREADY_DONE, "this was done already, and its reply is no longer kept")
    return earlier.reply


def _digest(value: object) -> bytes:
    return hashlib.blake2b(msgspec.json.encode(value), digest_size=16).digest()
