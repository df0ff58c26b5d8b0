"""What one circle costs a member in messages, and a collector that keeps its round in SQLite.

python -m benchmarks.circle --members 256 --places 169123
"""

import resource
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import click
import numpy as np
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from deckg.peers.circles.rounds import Result, Rounds
from deckg.protocol import certificates, circle, wire
from deckg.protocol.certificates import Identity
from deckg.protocol.private_sum import Member, Step
from deckg.protocol.schedule import HOUR, Schedule
from deckg.protocol.tally import Tally, Witnesses


class Catalogue:
    def __init__(self, places: int) -> None:
        self.keys = np.arange(places, dtype=np.uint64)

    def __len__(self) -> int:
        return len(self.keys)


class Host:
    def __init__(self, places: int) -> None:
        self._pack = SimpleNamespace(version=1, catalogue=Catalogue(places))
        self.results: list[Result] = []

    def pack(self) -> Any:
        return self._pack

    def revoked(self) -> set[str]:
        return set()

    def devices(self) -> int:
        return 0

    def welcomes(self, device: Identity) -> bool:
        return True

    def group(self, devices: Sequence[Identity], smallest: int) -> list[list[Identity]]:
        return [list(devices)]

    def publish(self, result: Result) -> None:
        self.results.append(result)


@click.command()
@click.option("--members", "size", default=256)
@click.option("--places", default=169_123)
def main(size: int, places: int) -> None:
    city, host, rng = Ed25519PrivateKey.generate(), Host(places), np.random.default_rng(0)
    keys = [Ed25519PrivateKey.generate() for _ in range(size)]
    collector = keys[0].public_key().public_bytes_raw()
    members = [Member(circle.circle_context(collector, 1, places), key) for key in keys]
    roster = {m.key: certificates.for_device(city, m.key, certificates.random_name()) for m in members}
    states = [member.to_bytes() for member in members]
    traffic, seconds = np.zeros(size), 0.0

    def call(seat: int, member: Member, answer: bytes | None = None) -> circle.Turn:
        nonlocal seconds
        request, start = (
            circle.CircleRequest(1, 3, member.advertise(), not host.results, answer),
            time.process_time(),
        )
        turn = rounds.answer(Identity(str(seat), member.key, roster[member.key]), request, 0)
        seconds += time.process_time() - start
        traffic[seat] += len(wire.encode(request)) + len(wire.encode(turn))
        return turn

    with tempfile.TemporaryDirectory() as folder:
        rounds = Rounds(Path(folder), collector, Schedule().server, host)
        while not host.results:
            for seat, key in enumerate(keys):
                member = Member.from_bytes(states[seat], key)
                turn = call(seat, member)
                while turn.question is not None:
                    vector = None
                    if turn.step is Step.MASK:
                        vector = circle.noise(places, size, rng)
                        vector[rng.integers(places, size=30)] += 1
                    turn = call(seat, member, member.answer(turn.step, turn.question, roster, vector))
                states[seat] = member.to_bytes()
            rounds.tick(HOUR)
        rounds.close()

    ((proof, counts, version, _),) = host.results
    witnesses = Witnesses(roster[collector], version, proof, tuple(map(roster.__getitem__, proof.signatures)))
    tally = len(wire.encode(Tally.signed(keys[0], proof, counts, witnesses)))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    click.echo(
        f"one member: {traffic.max() / 1e6:.2f} MB of messages, and a LAN tally of {tally / 1e6:.2f} MB"
    )
    click.echo(f"collector: {seconds:.1f} s; peak memory with all members in this process: {peak:.0f} MiB")


if __name__ == "__main__":
    main()
