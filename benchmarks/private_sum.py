"""CPU time, traffic and memory of one private sum.

python -m benchmarks.private_sum --members 256 --length 169123 --bits 16 --drop-outs 85
"""

import time
import tracemalloc
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import click
import numpy as np
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from deckg.protocol.private_sum import Collector, Context, Member, Step


@click.command()
@click.option("--members", "size", default=256)
@click.option("--length", default=169_123)
@click.option("--bits", default=16)
@click.option(
    "--drop-outs", default=0, help="How many leave just before the mask step, the costliest moment."
)
def main(size: int, length: int, bits: Literal[8, 16, 32, 64], drop_outs: int) -> None:
    context = Context(b"benchmark", "benchmark", length, bits)
    members = [Member(context, Ed25519PrivateKey.generate()) for _ in range(size)]
    trusted = {member.key for member in members}
    vector = np.ones(length, context.dtype)
    collector = Collector(context)
    seconds: dict[str, float] = {}
    traffic: Counter[bytes] = Counter()
    largest_state = 0

    @contextmanager
    def timed(name: str) -> Iterator[None]:
        start = time.process_time()
        yield
        seconds[name] = seconds.get(name, 0) + time.process_time() - start

    while (step := collector.step) is not Step.DONE:
        for member in members[drop_outs if step >= Step.MASK else 0 :]:
            with timed("collector"):
                question = collector.question(member.key)
            with timed("last member" if member is members[-1] else "others"):
                answer = member.answer(step, question, trusted, vector)
            with timed("collector"):
                collector.receive(answer)
            traffic[member.key] += len(question) + len(answer)
        stored = collector.to_bytes()
        largest_state = max(largest_state, len(stored))
        with timed("collector"):
            collector.advance()
    assert (collector.total() == size - drop_outs).all()

    tracemalloc.start()
    Collector.from_bytes(stored).advance()
    click.echo(
        f"one member: {seconds['last member']:.2f} s, {max(traffic.values()) / 1e6:.3f} MB sent and received"
    )
    click.echo(
        f"collector: {seconds['collector']:.2f} s, {largest_state / 1e6:.1f} MB of state, "
        f"{tracemalloc.get_traced_memory()[1] / 1e6:.1f} MB while unmasking"
    )


if __name__ == "__main__":
    main()
