"""A listener with a peer's or the server's credentials, which replies with whatever bytes it is given."""

import itertools
import threading
import time
from collections import Counter, deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from deckg import wire
from deckg.net import tls
from deckg.net.dialler import to_body
from deckg.protocol import calls, certificates
from deckg.protocol.calls import Introduction, News, Versions
from deckg.protocol.link import Address, fingerprint
from deckg.protocol.tally import TALLIES, Stock
from harness.refusals.rig import Member


class Http(list):
    """A reply as it goes on the wire, in pieces."""

    @classmethod
    def of(cls, message, status=200, length=None, headers=""):
        body = to_body(message)
        stated = f"Content-Length: {length or len(body)}\r\n"
        return cls([f"HTTP/1.1 {status} Reply\r\n{stated}{headers}\r\n".encode(), body])


BUSY = Http.of(b"not now", 409)


class Impostor(ThreadingHTTPServer):
    """`answers` holds, by call, a message, an `Http`, or a function from the request's bytes to either."""

    def __init__(self, rig, credentials):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.rig, self.address = rig, Address(*self.server_address)
        self.context = tls.for_listening(certificates.authority(rig.key), credentials, strangers=True)
        self.versions = Versions(rig.pack.version, rig.registry.revocations().version)
        self.answers, self.heard = {TALLIES: Stock(())}, Counter()
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def reply(self, path, body):
        with self._lock:
            self.heard[path] += 1
            answer = next((answer for call, answer in list(self.answers.items()) if call.path == path), BUSY)
            answer = answer(body) if callable(answer) else answer
        return answer if isinstance(answer, Http) else Http.of(answer)

    def tell(self, process, call, lies, prompt=lambda: None):
        """Answer `call` with each of `lies`. The caller is done with one when it asks again."""
        untold, told = deque([*lies, ("", BUSY)]), []

        def answer(body):
            if not untold:
                return BUSY
            kind, lie = untold.popleft()
            told.append((kind, time.monotonic()))
            self.has_lied(call)
            return lie(body) if callable(lie) else lie

        self.answers[call] = answer
        while left := len(untold):
            process.until(lambda: prompt() or len(untold) < left, f"got over {call.name} {told[-1:]}")
        with self._lock:
            for (kind, start), (_, end) in itertools.pairwise(told):
                self.rig.record.add(kind, f"reply to {call.name}", end - start)

    def has_lied(self, call):
        """Called as each lie is told."""


class FalseServer(Impostor):
    def __init__(self, rig):
        super().__init__(rig, certificates.throwaway(rig.key, certificates.SERVER_NAME))
        self.answers[calls.NEWS] = lambda _: News(self.versions, 1, None, self.heard[calls.NEWS.path])


class FalsePeer(Impostor):
    """A device shuns a peer that brought something bad, so this one comes back under another name."""

    def __init__(self, rig):
        credentials = certificates.throwaway(certificates.fleet_key(rig.key), certificates.PEER_NAME)
        super().__init__(rig, credentials)
        self.pin, self.member, self._known_as = fingerprint(credentials[1]), Member(rig.key), None
        self.answers |= {calls.INTRODUCE: self.introduce, calls.GREET: self._greet}

    def introduction(self, member):
        return Introduction(
            member.certificate, self.pin, wire.sign(member.key, "listener", self.pin.encode())
        )

    def introduce(self, _):
        self._known_as = self.member
        return self.introduction(self.member)

    def _greet(self, _):
        return self.versions if self._known_as is self.member else BUSY

    def has_lied(self, call):
        if call not in (calls.GRADIENT, calls.PAIR, calls.CONFIRM):
            self.member = Member(self.rig.key)


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def __init__(self, connection, address, impostor):
        with suppress(OSError), impostor.context.wrap_socket(connection, server_side=True) as secured:
            super().__init__(secured, address, impostor)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.wfile.writelines(self.server.reply(self.path, body))
