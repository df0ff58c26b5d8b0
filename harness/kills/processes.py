"""Children that are forked from a warm parent, tell it what they do, and are killed or run out of room."""

import ctypes
import errno
import os
import select
import signal
import socket
import threading
import time
import traceback
from collections import Counter, defaultdict
from contextlib import contextmanager

import msgspec

PATIENCE = 120  # seconds, for anything that must happen

_PR_SET_PDEATHSIG = 1
_libc = ctypes.CDLL(None)
_hearing, _telling = socket.socketpair(type=socket.SOCK_DGRAM)  # a kill cannot cut a message short
_heard = defaultdict(list)


def tell(subject, *facts):
    _telling.send(msgspec.msgpack.encode([subject, facts]))


def heard(subject):
    """The facts that any process has told on a subject, the oldest first."""
    while select.select([_hearing], [], [], 0)[0]:
        about, facts = msgspec.msgpack.decode(_hearing.recv(1 << 18))
        assert about != "crash", f"a child has crashed:\n{facts[0]}"
        _heard[about].append(facts)
    return _heard[subject]


def taken(subject):
    """What was heard since the last time."""
    heard(subject)
    return _heard.pop(subject)


def until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while heard("crash") or not (outcome := condition()):
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        select.select([_hearing], [], [], 0.01)
    return outcome


class Child:
    def __init__(self, job, *arguments):
        for thread in set(threading.enumerate()) - {threading.current_thread()}:
            thread.join()  # or the child could inherit a lock that nobody will release
        self._code, self._pid = None, os.fork()
        if not self._pid:
            try:
                _libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
                job(*arguments)
            except BaseException:
                tell("crash", traceback.format_exc())
            finally:
                os._exit(0)

    def has_ended(self, wait=os.WNOHANG):
        if self._code is None and (ended := os.waitpid(self._pid, wait))[0]:
            self._code = os.waitstatus_to_exitcode(ended[1])
            assert self._code in (0, -signal.SIGKILL), f"a child has ended with status {self._code}"
        return self._code is not None

    def close(self):
        if not self.has_ended():
            os.kill(self._pid, signal.SIGKILL)
            self.has_ended(wait=0)


class Fault:
    """The parent calls `aim`, then forks. The child wraps each piece of its work in `during`."""

    def __init__(self, rng):
        self._rng, self._pieces_left = rng, None
        self.landed = Counter()  # by the piece of work that was cut short
        self.missed = 0  # aimed at, but the work was done first

    def aim(self, spare=0):
        """At the piece of work that follows `spare` others."""
        self._pieces_left, self._draw = spare, self._rng.random()

    @contextmanager
    def during(self, piece):
        aimed = self._pieces_left == 0
        if self._pieces_left is not None:
            self._pieces_left -= 1
        tell("piece", piece, aimed, None)
        if aimed:
            self._strike(piece)
        started = time.monotonic()
        yield
        tell("piece", piece, aimed, time.monotonic() - started)

    def settle(self):
        """Judge the child's complaints and count what became of the aim, once the child can do no more."""
        for (complaint,) in taken("complaint"):
            assert self._is_to_blame(complaint), complaint
        self._pieces_left, pieces = None, taken("piece")
        match [(piece, seconds) for piece, aimed, seconds in pieces if aimed]:
            case [(piece, None)]:
                self.landed[piece] += 1
            case [_, _]:
                self.missed += 1
        return pieces

    @contextmanager
    def lasting(self):
        """The fault is at its worst during the block, and over after it."""
        yield

    def _is_to_blame(self, complaint):
        return False


class Kill(Fault):
    """SIGKILL from a timer in the kernel, at a moment drawn evenly from the time that the piece takes."""

    def __init__(self, rng):
        super().__init__(rng)
        self._seconds = defaultdict(list)

    def aim(self, spare=0):
        # One in eight is left alone: those that outrun their timer are no fair sample of how long work takes.
        super().aim(spare if self._rng.random() > 1 / 8 else None)

    def settle(self):
        for piece, aimed, seconds in super().settle():
            if seconds and not (aimed and self._seconds[piece]):
                self._seconds[piece].append(seconds)

    def _strike(self, piece):
        if latest := self._seconds[piece][-8:]:
            _kill_after(self._draw * self._rng.choice(latest))


def _kill_after(seconds):
    """A thread would wait for the interpreter's lock, and the parent for a free core."""
    timer, event = ctypes.c_void_p(), (ctypes.c_int * 16)(0, 0, signal.SIGKILL)  # struct sigevent
    due = (ctypes.c_long * 4)(0, 0, *divmod(int(seconds * 1e9) + 1, 10**9))  # struct itimerspec
    assert _libc.timer_create(time.CLOCK_MONOTONIC, event, ctypes.byref(timer)) == 0
    assert _libc.timer_settime(timer, 0, due, None) == 0


class FullDisk(Fault):
    """Another program takes all the room on `disk`, or all but a little, as the piece begins."""

    def __init__(self, rng, disk):
        super().__init__(rng)
        is_small = os.statvfs(disk).f_blocks < 1 << 15
        assert os.path.ismount(disk) and is_small, "this is no small disk of its own"
        self._filler = disk / "filler"

    def _strike(self, piece):
        pages = int(256 ** (self._draw**2)) - 1  # up to 1 MiB, and none at all a third of the time
        self.fill(room=4096 * pages)

    def fill(self, room=0):
        with self._filler.open("ab", buffering=0) as file:
            try:
                while True:
                    file.write(bytes(1 << 20))
            except OSError as error:
                assert error.errno == errno.ENOSPC
            file.truncate(max(file.tell() - room, 0))

    @contextmanager
    def lasting(self):
        self.fill()
        yield
        self._filler.unlink()

    def _is_to_blame(self, complaint):
        return "the disk is full" in complaint and "\n" not in complaint
