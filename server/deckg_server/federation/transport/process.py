"""A SuperLink or SuperNode, as a child process."""

import os
import secrets
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import httpx
from flwr.proto.runtime_pb2 import AcquireTaskRequest
from flwr.supercore.heartbeat import HeartbeatSender, make_task_heartbeat_fn_http
from flwr.supercore.inflatable.inflatable_utils import ObjectPullError
from flwr.supercore.interceptors import RuntimeTokenHttpInterceptor, SuperExecAuthHttpInterceptor
from flwr.supercore.run import RunNotRunningException
from flwr.supercore.runtime import RuntimeHttpClient

from deckg.errors import NetworkError
from deckg.files import write_atomically
from deckg_server.federation.transport.control import TOKEN_VARIABLE, ControlToken

T = TypeVar("T")

POLL_SECONDS = 0.5
RESTART_SECONDS = 5
SILENCE_SECONDS = 120  # after which our own SuperLink or SuperNode counts as dead


@contextmanager
def network_errors() -> Iterator[None]:
    try:
        yield
    except (httpx.HTTPError, ObjectPullError, RunNotRunningException) as error:
        raise NetworkError(f"the connection through Flower broke: {error!r}") from error


class FlowerProcess:
    """A SuperLink or SuperNode process that ends with this one, and whose tasks only this one can claim."""

    def __init__(
        self, kind: str, folder: Path, address: str, certificate: bytes | None, options: list[str]
    ) -> None:
        self._kind, self._log_path = kind, folder / f"{kind}.log"
        self._endpoint = address, not certificate, certificate
        self.control_token = ControlToken(secrets.token_hex(32))
        secret, secret_path = secrets.token_bytes(32), folder / f"{kind}.secret"
        write_atomically(secret_path, secret)
        command = [sys.executable, "-m", f"{__package__}.launcher", kind, "--isolation=process", *options]
        with self._log_path.open("a") as output:
            self._process = subprocess.Popen(
                [*command, f"--superexec-auth-secret-file={secret_path}"],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                env=os.environ
                | {"FLWR_HOME": str(folder / "flower"), TOKEN_VARIABLE: self.control_token.text},
            )
        signer = SuperExecAuthHttpInterceptor(
            master_secret=secret, protected_methods={"/flwr.proto.Runtime/AcquireTask"}
        )
        self._client = RuntimeHttpClient.from_server_address(*self._endpoint, [signer])

    def __enter__(self) -> "FlowerProcess":
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()
        self._process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(10)
        self._process.kill()
        self._process.communicate()

    def once_up(self, call: Callable[[], T]) -> T:
        deadline = time.monotonic() + SILENCE_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                return call()
            time.sleep(POLL_SECONDS)
        raise NetworkError(f"Flower's {self._kind} does not answer; {self._log_path} says why")

    def claim(self, task_type: str) -> str:
        """Wait for a task, and return its token."""
        request = AcquireTaskRequest(supported_task_types=[task_type])
        while not (token := self.once_up(lambda: self._client.AcquireTask(request)).token):
            time.sleep(POLL_SECONDS)
        return str(token)

    @contextmanager
    def task(self, token: str) -> Iterator[RuntimeHttpClient]:
        with RuntimeHttpClient.from_server_address(
            *self._endpoint, [RuntimeTokenHttpInterceptor(token)]
        ) as client:
            heartbeat = HeartbeatSender(make_task_heartbeat_fn_http(client))
            heartbeat.start()
            try:
                yield client
            finally:
                if heartbeat.is_running:
                    heartbeat.stop()
