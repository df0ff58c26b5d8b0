"""Two owners' consent, proved by a short code (SPAKE2 with key confirmation).

The exchange is bound to both certificates, so a third device cannot relay it, and each run tests
only one guess at the code.
"""

import hmac
import re
import secrets

from spake2 import SPAKE2_A, SPAKE2_B

from deckg.errors import InputError, ProtocolError

DIGITS = 6
ATTEMPTS = 3
OFFER_SECONDS = 600


def random_code() -> str:
    digits = f"{secrets.randbelow(10**DIGITS):0{DIGITS}}"
    return f"{digits[:3]}-{digits[3:]}"


class Handshake:
    """One side of one attempt. The asker typed the code that the offerer shows."""

    def __init__(self, code: str, asker: bytes, offerer: bytes, *, asking: bool) -> None:
        digits = re.sub(r"[\s-]", "", code)
        if not re.fullmatch(f"[0-9]{{{DIGITS}}}", digits):
            raise InputError(f"a pairing code has {DIGITS} digits, such as 123-456")
        self._spake = (SPAKE2_A if asking else SPAKE2_B)(digits.encode(), idA=asker, idB=offerer)
        self._own, self._other = ("asker", "offerer") if asking else ("offerer", "asker")
        self.message: bytes = self._spake.start()

    def finish(self, message: bytes) -> bytes:
        """Take the other side's message, and give this side's proof."""
        try:
            self._key: bytes = self._spake.finish(message)
        except Exception as error:  # spake2 raises anything from AssertionError to ValueError
            raise ProtocolError("malformed pairing message") from error
        return self._derive(self._own)

    def accepts(self, proof: bytes) -> bool:
        return hmac.compare_digest(proof, self._derive(self._other))

    @property
    def id(self) -> bytes:
        """What both sides call this pairing."""
        return self._derive("id")

    def _derive(self, label: str) -> bytes:
        return hmac.digest(self._key, f"deckg/1/pairing {label}".encode(), "sha256")
