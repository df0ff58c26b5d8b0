"""What a device's owner was told and its recipients were sent, and the checks of the device against that.

The taps only listen: noise, masks and messages are the product's own.
"""

import hashlib
import logging
import re
import shutil
import tempfile
from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import repeat
from pathlib import Path

import numpy as np

from deckg import Device, wire
from deckg.circles import collector
from deckg.circles.collector import Rounds
from deckg.privacy import mechanisms
from deckg.protocol import circle
from deckg.protocol.circle import Surplus
from deckg.protocol.disclosures import Counts
from deckg.protocol.private_sum import Answer, Member, Step
from deckg_server.service.registry import Registry
from harness.circles import held, ordinary_places
from harness.folders import opened
from harness.kills.processes import heard, tell

_BELONGS = re.compile(
    r"city\.pack|\w+\.cache|online\.lock|(device|rounds)\.db(-wal|-shm)?|witness/[0-9a-f]{32}"
)


class Owner:
    def __init__(self, folder, link, pack, rng):
        self.folder, self.pack, self._link = folder, pack, link
        self._unvisited = rng.permutation(ordinary_places(pack)).tolist()
        self._clock = datetime(2020, 1, 1, tzinfo=UTC)
        self._batches = []  # of visits' times, each to be stored whole or not at all
        self.secrets = set()  # places that must never be sent
        self.name = None

    def join(self):
        with self.device() as device:
            device.join(self._link)
            self.name = device.status().name
        return self

    def device(self):
        return Device(self.folder)

    def move(self, parent):
        if parent != self.folder.parent:
            self.folder = Path(shutil.move(self.folder, parent))
            with self.device() as device:
                if device.privacy().copy:
                    device.resume(moved=True)

    def new_places(self, count):
        return [self._unvisited.pop() for _ in range(count)]

    def new_times(self, count):
        """For a batch of visits. Each is the time of no other."""
        times = [self._clock + timedelta(hours=hour) for hour in range(1, count + 1)]
        self._clock = times[-1]
        self._batches.append(set(times))
        return times

    def visit(self, device, places):
        for place in places:
            self.acknowledge(device.check_in(place, at=self.new_times(1)[0]).at)
        return places

    def acknowledge(self, at):
        """In any process: the device has said that it holds the batch with this time."""
        tell(f"acknowledged to {self.name}", at)

    def received(self, kind):
        """What went into each different message that a recipient got, as the fields of a `made`."""
        sent = {(tag, digest) for tag, digest in heard(f"{kind} from {self.name}")}
        assert len(dict(sent)) == len(sent), f"two different messages were sent for one {kind}"
        made = {digest: fields for digest, *fields in heard("made")}
        return [made[digest] for _, digest in sent]

    def sent_places(self, kind):
        return Counter(self.pack.catalogue.ids[row] for rows, *_ in self.received(kind) for row in rows)

    def check(self, device):
        """All that must hold at any moment, even while the disk is full."""
        sent = {kind: self.sent_places(kind) for kind in ("sync", "tally")}
        assert opened(device).store.query("PRAGMA integrity_check") == [("ok",)]
        self._check_history(device)
        report = device.privacy()
        assert report.copy is None, "the device takes itself for a copy"
        assert not self.secrets & set(report.waiting), "a sensitive place waits to be sent"
        for kind, places in sent.items():
            assert max(places.values(), default=0) <= 1, f"a place has fed more than one {kind}"
            paid = {place for message in report.messages if message.kind == kind for place in message.places}
            assert places.keys() <= paid, f"a place has fed a {kind}, and the ledger does not know"
        self._check_tallies(device)
        assert len(device.recommend()) == 10
        assert device.search(self.pack.catalogue.ids[0])

    def _check_history(self, device):
        acknowledged = {at for (at,) in heard(f"acknowledged to {self.name}")}
        stored = {check_in.at for check_in in device.history()}
        assert device.status().check_ins == len(stored), "a visit is stored twice"
        assert acknowledged <= stored, "an acknowledged check-in is lost"
        assert stored == set().union(*(batch for batch in self._batches if batch & stored)), "half an import"
        assert device.export().count(b'"confirmed":') == len(stored)

    def _check_tallies(self, device):
        """A tally of the device's own circle is the sum of the inputs that its collector got, each once."""
        own = {scope for _, scope, _ in self.received("tally")}
        delivered = {digest for (digest,) in heard("delivered")}
        for scope, counts in held(device).items():
            if scope in own:
                inputs = {d: rest[2] for d, *rest in heard("made") if d in delivered and rest[1] == scope}
                total = sum(np.frombuffer(vector, np.int8).astype(np.int64) for vector in inputs.values())
                for surplus in map(
                    Surplus.read, dict(heard("totals"))[wire.encode(counts)], repeat(len(total))
                ):
                    total[surplus.rows] -= surplus.amounts
                expected = Counts.of(
                    self.pack.catalogue.keys, total, len(inputs), counts.variance, counts.district
                )
                assert wire.encode(counts) == wire.encode(expected), "a tally is not the sum of its inputs"

    def check_for_litter(self):
        """Once the interrupted work has been done again."""
        files = [str(path.relative_to(self.folder)) for path in self.folder.rglob("*") if path.is_file()]
        litter = [name for name in files if not _BELONGS.fullmatch(name)]
        litter += Path(tempfile.gettempdir()).iterdir()
        assert not litter, f"litter is left: {litter}"
        assert sum(name.startswith("witness/") for name in files) == 1, "old witnesses are left"


def tap():
    """From now on, here and in all children, tell what goes into each message and which ones arrive."""
    last_noise, taken = [], []

    def sync_made(request, pack, places, *_):
        tell("made", _digest(request), places.tolist(), None, None)

    def input_made(answer, member, question, vector):
        if not last_noise:  # no device's input, but part of a tally that a trial brings from elsewhere
            return
        rows = np.repeat(np.arange(len(vector)), vector - last_noise.pop()).tolist()
        tell(
            "made", _digest(wire.decode(answer, Answer)), rows, member.scope, vector.astype(np.int8).tobytes()
        )

    def sync_arrives(registry, number, sync):
        tell(f"sync from {registry.names([number])[0]}", sync.tag, _digest(sync.request))

    def input_arrives(rounds, device, request, now):
        if request.answer and (answer := wire.decode(request.answer, Answer)).step is Step.MASK:
            tell(f"tally from {device.name}", request.advert, _digest(answer))
            tell("delivered", _digest(answer))

    def total_made(counts, keys, total, *_):
        tell("totals", wire.encode(counts), taken[:])
        taken.clear()

    _listen(mechanisms, "sync_request", after=sync_made)
    _listen(circle, "noise", after=lambda noise, places, *_: last_noise.append(noise.total(places)))
    _listen(Surplus, "take_from", before=lambda surplus, total: taken.append(wire.encode(surplus)))
    _listen(collector, "counts_of", after=total_made)
    _listen(Member, "mask", after=input_made)
    _listen(Registry, "record_sync", before=sync_arrives)
    _listen(Rounds, "answer", before=input_arrives)
    logging.getLogger("deckg").addHandler(_Complaints(logging.WARNING))


class _Complaints(logging.Handler):
    def emit(self, record):
        if not re.search("has failed: only . members answered the share step", text := self.format(record)):
            tell("crash" if record.exc_info else "complaint", text)


def _listen(holder, name, before=lambda *_: None, after=lambda *_: None):
    function = getattr(holder, name)

    def tapped(*arguments):
        before(*arguments)
        after(result := function(*arguments), *arguments)
        return result

    setattr(holder, name, tapped)


def _digest(message):
    return hashlib.sha256(wire.encode(message)).digest()
