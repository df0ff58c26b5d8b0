"""DecKG's messages inside Flower's."""

from typing import TypeVar

import numpy as np
from flwr.app import Array, ArrayRecord, Message, RecordDict

from deckg import wire
from deckg.errors import ProtocolError
from deckg_server.federation.rounds.messages import Question, Reply

T = TypeVar("T")


def enclose(value: Question | Reply) -> RecordDict:
    """As an array, which Flower sends in chunks."""
    return RecordDict({"deckg": ArrayRecord({"bytes": Array(np.frombuffer(wire.encode(value), np.uint8))})})


def enclosed(message: Message, kind: type[T]) -> T:
    try:
        data = message.content.array_records["deckg"]["bytes"].numpy()
    except (KeyError, ValueError, TypeError) as error:
        raise ProtocolError("a message came that is not DecKG's") from error
    return wire.decode(data.data, kind)
