"""Real devices and servers on loopback, under memory caps, and the record of what they refused."""

import itertools
import re
import resource
import sqlite3
import ssl
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from deckg import Device, wire
from deckg.net import tls
from deckg.protocol import certificates
from deckg.protocol.calls import Application
from deckg.protocol.link import Address, Link
from deckg.store.migrations import table_names
from deckg_server.service import Registry
from harness.circles import public

# For `prlimit --data`, which also counts the threads' untouched stacks.
CAPS = {"deckg": 256 << 20, "deckg-server": 384 << 20}
PATIENCE = 60  # seconds, for anything at all

_UNPROMPTED = ("learned", "witness", "settings")  # the last is taken apart


class Record:
    def __init__(self):
        self.counts = Counter()
        self.slowest = {}  # by kind: seconds, and what took them
        self.peaks = Counter()  # resident bytes, by program

    def add(self, kind, what, seconds):
        self.counts[kind] += 1
        self.slowest[kind] = max(self.slowest.get(kind, (0, "")), (seconds, what))

    @contextmanager
    def timing(self, kind, what):
        start = time.monotonic()
        yield
        self.add(kind, what, time.monotonic() - start)


class Member:
    """A device's credentials, with no device behind them."""

    def __init__(self, city_key, key=None, name=None):
        self.key, self.name = key or Ed25519PrivateKey.generate(), name or certificates.random_name()
        self.certificate = certificates.for_device(city_key, public(self.key), self.name)

    @cached_property
    def context(self):
        """For dialling anyone."""
        context = tls.for_server(self.certificate, (self.key, self.certificate))
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return context


class Process:
    """A command that works on `folder`."""

    def __init__(self, program, folder, arguments):
        self.program, self.folder, self._log = program, folder, folder.with_suffix(".log")
        command = ["prlimit", f"--data={CAPS[program]}", Path(sys.executable).with_name(program), *arguments]
        with self._log.open("wb") as log:
            self.popen = subprocess.Popen(map(str, command), stdout=log, stderr=log)

    def said(self, pattern=""):
        log = self._log.read_text()
        assert "Traceback" not in log and "MemoryError" not in log, log[-4000:]
        return re.search(pattern, log)

    def until(self, condition, what):
        deadline = time.monotonic() + PATIENCE
        while not (outcome := condition()):
            assert self.said() and self.popen.poll() is None, f"{self.program} ended: {self.said().string}"
            assert time.monotonic() < deadline, f"{self.program} never {what}: {self.said().string[-2000:]}"
            time.sleep(0.01)
        return outcome

    def until_said(self, pattern):
        return self.until(lambda: self.said(pattern), f"said {pattern!r}")

    @cached_property
    def address(self):
        return Address("127.0.0.1", int(self.until_said(r"at (https://)?127\.0\.0\.1:(\d+)")[2]))

    def peak(self):
        status = Path(f"/proc/{self.popen.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) << 10


def stored(folder):
    """The pack, each setting and each table's rows, but for what a device writes unprompted."""
    state = {path.name: [sha256(path.read_bytes()).hexdigest()] for path in folder.glob("*.pack")}
    for path in folder.glob("*.db"):
        with closing(sqlite3.connect(path, PATIENCE)) as db:
            for table in set(table_names(db)) - {"revisions"}:
                state[f"{path.name}/{table}"] = sorted(map(repr, db.execute(f"SELECT * FROM {table}")))
            for name, value in db.execute("SELECT * FROM settings"):
                state[f"{path.name}/{name}"] = [value]
    return {name: rows for name, rows in state.items() if name.rpartition("/")[2] not in _UNPROMPTED}


@contextmanager
def unchanged(folder, but=()):
    before = stored(folder)
    yield
    after = stored(folder)
    for name in (before.keys() | after.keys()) - set(but):
        difference = set(before.get(name, ())) ^ set(after.get(name, ()))
        assert not difference, f"{folder.name}/{name} has changed: {str(difference)[:500]}"


class Rig(ExitStack):
    """A served city. Each message is cut and altered at `depth` places; at 1, slow cases are left out."""

    def __init__(self, city, folder, record, depth):
        super().__init__()
        self.city, self.folder, self.depth, self.record = city, folder, depth, record
        self.key, self.pack = city.key(), city.load().pack
        self._homes = itertools.count()
        resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
        self.registry = self.enter_context(Registry(city))

    @cached_property
    def server(self):
        folder = self.city.folder
        return self.enter_context(
            self._running("deckg-server", folder, ["serve", folder, "--port", 0, "--no-mdns"])
        )

    def invite(self):
        return self.registry.invite(address=self.server.address)

    def application(self, key, link):
        token = Link.parse(link).token
        return Application(
            token, public(key), wire.sign(key, "application", public(self.key) + token.encode())
        )

    def enrolled(self):
        key = Ed25519PrivateKey.generate()
        certificate = self.registry.enrol(self.application(key, self.invite())).certificate
        return Member(self.key, key, certificates.identify(certificate, public(self.key)).name)

    def blank(self):
        return self.enter_context(Device(self.folder / f"device{next(self._homes)}"))

    def joined(self):
        device = self.blank()
        device.join(self.invite())
        for place in ("p1", "p2", "p3"):
            device.check_in(place)
        return device

    def online(self, device, *flags):
        """`deckg run` on the device's folder."""
        folder = device.home
        return self._running(
            "deckg", folder, ["--home", folder, "run", "--host=127.0.0.1", "--no-mdns", *flags]
        )

    @contextmanager
    def _running(self, program, folder, arguments):
        process = Process(program, folder, arguments)
        try:
            assert process.address
            yield process
            assert process.said() and process.popen.poll() is None
            self.record.peaks[program] = max(self.record.peaks[program], process.peak())
        finally:
            process.popen.kill()
            process.popen.wait()
