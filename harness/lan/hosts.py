"""A LAN of network namespaces, with real processes on it and faults to order.

The bridge has a namespace of its own, and nothing touches the machine's network or clock. Namespaces have
no names: each lasts as long as a process in it, and those die with their parent, even if that is killed.
"""

import functools
import json
import os
import shutil
import struct
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

SUBNET = "192.0.2"  # reserved for examples
PATIENCE = 300  # seconds, for a condition that is certain to come true
TOOLS = ("cc", "ip", "nft", "nsenter", "setpriv", "unshare")

_BOUND = ("setpriv", "--pdeathsig", "KILL")  # to the thread that starts it


@functools.cache
def obstacle():
    """Why this machine cannot make a `Lan`, if it cannot."""
    if missing := [tool for tool in TOOLS if not shutil.which(tool)]:
        return f"needs Linux with gcc, iproute2, nftables and util-linux; {', '.join(missing)} not found"
    probe = "ip link add lan type bridge && ip link add type veth && nft add table bridge faults"
    tried = subprocess.run(["unshare", "--net", "sh", "-c", probe], capture_output=True, text=True)
    return (
        f"cannot make a network namespace with a bridge: {tried.stderr.strip()}" if tried.returncode else None
    )


needs_namespaces = pytest.mark.skipif(obstacle() is not None, reason=str(obstacle()))


class Namespace:
    def __init__(self, stack, environment):
        self._stack, self.environment = stack, environment
        holder = [*_BOUND, "unshare", "--net", "sh", "-c", "echo && exec sleep infinity"]
        self._holder = self._spawn(holder, stdout=subprocess.PIPE)
        assert self._holder.stdout.readline(), "unshare failed"  # until then it is in the machine's
        self.pid = self._holder.pid

    def start(self, *command, **streams):
        """A process that is killed with the LAN. Commands of this Python's environment come first."""
        inside = ["nsenter", "--target", self.pid, "--net", *_BOUND, *command]
        return self._spawn(list(map(str, inside)), env=self.environment, **streams)

    def run(self, *command, text=""):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = self.start(*command, text=True, **pipes)
        output, errors = process.communicate(text, PATIENCE)
        assert process.returncode == 0, f"{' '.join(map(str, command))} failed: {errors}"
        return output

    def ip(self, *lines):
        self.run("ip", "-batch", "-", text="\n".join(lines))

    def nft(self, rules):
        self.run("nft", "-f", "-", text=rules)

    def _spawn(self, command, **options):
        process = self._stack.enter_context(subprocess.Popen(command, **options))
        self._stack.callback(process.kill)
        return process


class Host(Namespace):
    """A machine with a folder, a clock of its own, and at most one service."""

    def __init__(self, lan, name):
        self.name, self.folder, self._lan, self.service = name, lan.folder / name, lan, None
        self.log, self._offset = lan.folder / f"{name}.log", lan.folder / f"{name}.clock"
        self._offset.write_bytes(bytes(8))
        own = {"DECKG_HOME": self.folder, "LD_PRELOAD": lan.clock_library, "CLOCK_OFFSET": self._offset}
        super().__init__(lan, lan.environment | {key: str(value) for key, value in own.items()})
        lan.bridge.ip(f"link add name {name} up master lan type veth peer name eth0 netns {self.pid}")
        self.ip("link set lo up", "link set eth0 up")
        self.move()

    def move(self):
        """Take an address that nobody has had."""
        self.address = f"{SUBNET}.{next(self._lan.addresses)}"
        self.ip("address flush dev eth0 scope global", f"address add {self.address}/24 dev eth0")

    def set_clock(self, moment=None):
        """To a Unix time, or right."""
        with self._offset.open("r+b") as file:
            file.write(struct.pack("q", 0 if moment is None else int(moment - time.time())))

    def serve(self, *command):
        """The log of an earlier service is put aside."""
        if self.log.exists():
            self.log.rename(self.log.with_suffix(f".{time.monotonic_ns()}.log"))
        with self.log.open("wb") as log:
            self.service = self.start(*command, stdout=log, stderr=log)

    def cut_power(self):
        self.service.kill()
        self.service.wait()
        self.service = None

    def deckg(self, *arguments):
        output = self.run("deckg", *arguments)
        return json.loads(output) if "--json" in arguments else output


class Lan(ExitStack):
    """Use it in a `with` block, from one thread."""

    def __init__(self, folder, patience=PATIENCE):
        super().__init__()
        self._patience = patience
        self.folder, self.hosts, self.addresses = folder, [], iter(range(1, 255))
        self.clock_library = folder / "clock.so"
        # CI=true switches some libraries' telemetry off, which a user's device would not have.
        self.environment = {key: value for key, value in os.environ.items() if key != "CI"} | {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "OPENBLAS_NUM_THREADS": "1",
        }
        source = Path(__file__).with_name("clock.c")
        subprocess.run(["cc", "-shared", "-fPIC", "-o", self.clock_library, source, "-ldl"], check=True)
        self.bridge = Namespace(self, self.environment)
        self.bridge.ip("link add lan up type bridge mcast_snooping 0")

    def host(self, name):
        self.hosts.append(Host(self, name))
        return self.hosts[-1]

    def disturb(self, loss=0, *partitions):
        """From now on, drop `loss` percent of frames, and all between a partition's two lists of hosts."""
        rules = []
        for partition in partitions:
            sides = [", ".join(f'"{host.name}"' for host in side) for side in partition]
            rules += [f"iifname {{ {a} }} oifname {{ {b} }} drop" for a, b in (sides, sides[::-1])]
        rules.append(f"numgen random mod 100 < {loss} drop")
        chain = "; ".join(["type filter hook forward priority 0", *rules])
        self.bridge.nft(f"flush ruleset\ntable bridge faults {{ chain frames {{ {chain}; }}; }}")

    def until(self, what, condition):
        deadline = time.monotonic() + self._patience
        while not condition():
            dead = [host for host in self.hosts if host.service and host.service.poll() is not None]
            if dead or time.monotonic() > deadline:
                logs = [f"{host.name}:\n{host.log.read_text()[-1500:]}" for host in dead or self.serving()]
                cause = "a process died" if dead else "time ran out"
                raise AssertionError("\n".join([*logs, f"{cause} before {what}"]))
            time.sleep(0.2)

    def serving(self):
        return [host for host in self.hosts if host.service]
