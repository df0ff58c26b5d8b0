"""The guard on Flower's Control API, which starts and stops runs.

A SuperLink serves that API to anyone who reaches the members' port, and Flower's open edition has no setting
against it. So ours is started with a check of our own, and no run begins until it has refused a stranger.
"""

import hmac
import ssl
from collections.abc import Sequence

import httpx
from flwr.supercore.auth.typing import AccountInfo
from flwr.supercore.protobuf.client import ProtobufCall, ProtobufRequestContext
from flwr.superlink.auth_plugin import NoOpControlAuthnPlugin

from deckg.errors import NotReadyError

TOKEN_VARIABLE = "DECKG_CONTROL_TOKEN"


class ControlToken(NoOpControlAuthnPlugin):
    """Shown with each call by the coordinator, and demanded by its SuperLink."""

    def __init__(self, text: str) -> None:
        self.text = text

    def intercept(self, context: ProtobufRequestContext, call_next: ProtobufCall) -> httpx.Response:
        context.request.headers["Authorization"] = f"Bearer {self.text}"
        return call_next(context)

    def validate_tokens_in_metadata(
        self, metadata: Sequence[tuple[str, str | bytes]]
    ) -> tuple[bool, AccountInfo | None]:
        shown = any(hmac.compare_digest(str(token).encode(), self.text.encode()) for _, token in metadata)
        return super().validate_tokens_in_metadata(metadata) if shown else (False, None)


def check_guard(address: str, certificate: str) -> None:
    """Call our own SuperLink without the token. Any answer but a refusal means that the guard is not on."""
    reply = httpx.post(
        f"https://{address}/v1/control/list-runs",
        headers={"Content-Type": "application/protobuf"},
        verify=ssl.create_default_context(cadata=certificate),
        trust_env=False,
        timeout=60,
    )
    if reply.status_code != httpx.codes.UNAUTHORIZED:
        raise NotReadyError(
            f"Flower's Control API answered a call without the token with status {reply.status_code},"
            " so anyone could stop the run; install deckg with its [federation] extra"
        )
