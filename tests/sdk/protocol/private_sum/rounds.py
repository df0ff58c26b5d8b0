"""A round that a test drives step by step."""

import numpy as np
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from deckg import wire
from deckg.protocol.private_sum import Collector, Context, Member, Step

CONTEXT = Context(b"round 1", "test", 5, 16)


class Round:
    def __init__(self, size=6, context=CONTEXT, minimum=3):
        keys = [Ed25519PrivateKey.generate() for _ in range(size)]
        self.identities = sorted(keys, key=lambda key: key.public_key().public_bytes_raw())
        self.members = [Member(context, key, minimum=minimum) for key in self.identities]
        self.keys = [member.key for member in self.members]
        self.collector = Collector(context)
        self.vectors = np.random.default_rng(size).integers(-50, 50, (size, context.length))

    def answer(self, index, question=None):
        """A member's answer to the open step: to the honest question, or to the message given."""
        data = self.collector.question(self.keys[index]) if question is None else wire.encode(question)
        return self.members[index].answer(self.collector.step, data, self.keys, self.vectors[index])

    def question(self, kind, index=0):
        return wire.decode(self.collector.question(self.keys[index]), kind)

    def until(self, step, silent=()):
        while self.collector.step < step:
            first = self.collector.step is Step.ADVERTISE
            for index, key in enumerate(self.keys):
                if index not in silent and (first or key in self.collector.waiting_for()):
                    self.collector.receive(self.answer(index))
            self.collector.advance()
        return self
