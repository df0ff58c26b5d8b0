"""Members of a circle with no device behind them, so that one process can play hundreds."""

import numpy as np
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec.structs import replace

from deckg import wire
from deckg.protocol import certificates, circle
from deckg.protocol.circle import CircleRequest, Surplus, Turn
from deckg.protocol.private_sum import MIN_MEMBERS, Member, Proof, Step

VISITED = 30


class StandIn:
    """It runs the private sum's own code, on random places and with a device's noise."""

    def __init__(
        self,
        city: Ed25519PrivateKey,
        collector: bytes,
        pack_version: int,
        places: int,
        one_district: bool = False,
    ) -> None:
        self._key, self._places = Ed25519PrivateKey.generate(), places
        member = Member(circle.circle_context(collector, pack_version, places, one_district), self._key)
        certificate = certificates.for_device(city, member.key, name := certificates.random_name())
        self.identity = certificates.Identity(name, member.key, certificate)
        self._city_key = city.public_key().public_bytes_raw()
        self.credentials = self._key, certificate
        self._state = member.to_bytes()
        self.answered = Step.ADVERTISE  # DONE once the collector has nothing more
        self.request = CircleRequest(
            pack_version, MIN_MEMBERS, member.advertise(), sign_up=True, one_district=one_district
        )

    def hear(self, turn: Turn) -> None:
        """Take the reply to `request`, and make the next."""
        answer = None
        if turn.question is not None:
            answer, self.answered = self._answer(turn), turn.step
        elif turn.step is Step.DONE and not self.request.sign_up:
            self.answered = Step.DONE
        self.request = replace(
            self.request,
            sign_up=self.answered is Step.ADVERTISE,
            answer=answer,
            surplus=self.request.surplus if answer else None,
        )

    def _answer(self, turn: Turn) -> bytes:
        assert turn.question is not None
        member, vector = Member.from_bytes(self._state, self._key), None
        if turn.step is Step.MASK:
            rng = np.random.default_rng(list(member.key))
            epsilon = circle.EPSILONS[self.request.one_district]
            self._noise = circle.noise(self._places, member.size, epsilon, rng)
            vector = self._noise.total(self._places)
            vector[rng.integers(self._places, size=VISITED)] += 1
        elif turn.step is Step.UNMASK:
            survivors = len(wire.decode(turn.question, Proof).survivors.members)
            surplus = Surplus.of(self._noise, self._places, member.size, survivors)
            self.request = replace(self.request, surplus=wire.encode(surplus))
        trusted = {certificates.identify(one, self._city_key).key for one in turn.certificates}
        answer = member.answer(turn.step, turn.question, trusted, vector)
        self._state = member.to_bytes()
        return answer
