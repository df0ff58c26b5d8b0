"""Flower as the transport. No other module imports it.

Left to itself, Flower runs the code that the coordinator sends in an app bundle on every member's
machine, where that code could read the check-ins. So SuperLink and SuperNodes run with process
isolation, in which they execute nothing, and DecKG's own processes claim their tasks.

It also serves its Control API, which starts and stops runs, to anyone who reaches the members' port, and its
open edition has no setting against that. So the SuperLink is started here, with a check of our own.
"""

import os

os.environ.update(FLWR_TELEMETRY_ENABLED="0", FLWR_DISABLE_UPDATE_CHECK="1")  # read on import

import hashlib
import hmac
import logging
import math
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import TypeVar

import httpx
import numpy as np
from flwr.app import Array, ArrayRecord, Message, RecordDict
from flwr.cli.build import build_fab_from_files
from flwr.common.constant import SubStatus
from flwr.common.serde import run_from_proto
from flwr.proto.control_pb2 import RegisterNodeRequest, StartRunRequest
from flwr.proto.fab_pb2 import Fab
from flwr.proto.runtime_pb2 import AcquireTaskRequest, PullTaskInputRequest
from flwr.supercore.app_utils import start_parent_process_monitor
from flwr.supercore.auth.typing import AccountInfo
from flwr.supercore.constant import TaskType
from flwr.supercore.control.control_http_client import ControlHttpClient
from flwr.supercore.heartbeat import HeartbeatSender, make_task_heartbeat_fn_http
from flwr.supercore.inflatable.inflatable_utils import ObjectPullError
from flwr.supercore.interceptors import RuntimeTokenHttpInterceptor, SuperExecAuthHttpInterceptor
from flwr.supercore.protobuf.client import ProtobufCall, ProtobufRequestContext
from flwr.supercore.run import RunNotRunningException
from flwr.supercore.runtime import RuntimeHttpClient
from flwr.supercore.task_identity import TaskIdentity
from flwr.superlink.auth_plugin import NoOpControlAuthnPlugin
from flwr.superlink.grid import HttpGrid
from flwr.supernode.runtime.run_clientapp import pull_task_input, push_message, push_task_output

from deckg.errors import NetworkError, ProtocolError
from deckg.files import write_atomically
from deckg.protocol import wire
from deckg_server.federation.folders.coordinator import CoordinatorFolder
from deckg_server.federation.folders.invitation import Invitation, host_and_port
from deckg_server.federation.folders.member import MemberFolder
from deckg_server.federation.rounds.messages import Question, Reply

T = TypeVar("T")

POLL_SECONDS = 0.5
RESTART_SECONDS = 5
SILENCE_SECONDS = 120  # after which our own SuperLink or SuperNode counts as dead
RESEND_SECONDS = 60  # doubles with each try, as a member may be busy and not gone

_TOKEN_VARIABLE = "DECKG_CONTROL_TOKEN"
_LOOPBACK = {"0.0.0.0": "127.0.0.1", "127.0.0.1": "127.0.0.1", "::": "[::1]", "::1": "[::1]"}
# Flower starts no run without an app. This one holds no code, and nothing loads it.
_EMPTY_APP = b"""
project = {name = "deckg", version = "1.0.0", description = "FedGRec", license = "Apache-2.0"}
tool.flwr.app = {publisher = "deckg", components = {serverapp = "none:app", clientapp = "none:app"}}
"""

log = logging.getLogger(__name__)


class MemberLinks:
    """The coordinator's line to the members' SuperNodes."""

    def __init__(self, grid: HttpGrid, nodes: dict[str, int]) -> None:
        self._grid, self._nodes = grid, nodes

    def ask(self, questions: Mapping[str, Question], patience: float = math.inf) -> Iterator[Reply]:
        """Ask until each has replied. A repeated question is harmless, so a member can die at any point."""
        waiting, sent = dict(questions), dict[str, str]()
        due, pause = dict.fromkeys(waiting, 0.0), dict.fromkeys(waiting, RESEND_SECONDS)
        start, told = time.monotonic(), set[str]()
        while waiting and (now := time.monotonic()) < start + patience:
            online = set(self._grid.get_node_ids())
            for name, question in waiting.items():
                if self._nodes[name] not in online:
                    due[name] = now
                    if name not in told:
                        log.info("Waiting for %s", name)
                        told.add(name)
                elif now >= due[name]:
                    message = Message(_content(question), self._nodes[name], "train")
                    sent |= dict.fromkeys(self._grid.push_messages([message]), name)
                    due[name], pause[name] = now + pause[name], 2 * pause[name]
            for message in self._grid.pull_messages(list(sent)) if sent else ():
                name = sent.pop(message.metadata.reply_to_message_id)
                if message.has_error():
                    due[name] = now + RESTART_SECONDS
                elif waiting.pop(name, None):
                    yield _read(message, Reply)
            time.sleep(POLL_SECONDS)


@contextmanager
def superlink(folder: CoordinatorFolder, invitation: Invitation, host: str) -> Iterator[MemberLinks]:
    """Start a SuperLink on `host` that admits the plan's members, and a run on it."""
    port, certificate = host_and_port(invitation.address)[1], invitation.certificate.encode()
    address = f"{_LOOPBACK[host]}:{port}" if host in _LOOPBACK else invitation.address
    options = [f"--host={host}", f"--port={port}", "--enable-supernode-auth"]
    options += [f"--ssl-{name}={folder.certificate_path}" for name in ("certfile", "ca-certfile")]
    options += [f"--ssl-keyfile={folder.key_path}"]
    with _network_errors(), ExitStack() as stack:
        service = stack.enter_context(_Service("superlink", folder.folder, address, certificate, options))
        control = ControlHttpClient.from_server_address(address, False, certificate, [service.control_token])
        stack.enter_context(control)
        nodes = {
            name: service.once_up(control.RegisterNode, RegisterNodeRequest(public_key=key.encode())).node_id
            for name, key in invitation.node_keys.items()
        }
        app = build_fab_from_files({"pyproject.toml": _EMPTY_APP})[0]
        control.StartRun(StartRunRequest(fab=Fab(hash_str=hashlib.sha256(app).hexdigest(), content=app)))
        token = service.claim(TaskType.SERVER_APP)
        task = stack.enter_context(service.task(token)).PullTaskInput(PullTaskInputRequest())
        TaskIdentity.task_id, TaskIdentity.run_id = task.task_id, task.run.run_id
        TaskIdentity.node_id = task.context.node_id
        grid = stack.enter_context(closing(HttpGrid(address, root_certificates=certificate, token=token)))
        grid._retry_invoker.max_time = SILENCE_SECONDS  # it would try for ever, and has no public setting
        grid.set_run(run_from_proto(task.run))
        yield MemberLinks(grid, nodes)


def serve(
    folder: MemberFolder,
    invitation: Invitation,
    answer: Callable[[Question], Reply],
    done: Callable[[], bool],
) -> None:
    """Answer the coordinator through a SuperNode, which is started again whenever it stops, until `done`."""
    certificate = folder.folder / "coordinator.crt"
    write_atomically(certificate, invitation.certificate.encode())
    options = [f"--superlink={invitation.address}", f"--root-certificates={certificate}"]
    options += [f"--auth-supernode-private-key={folder.node_key_path}", "--host=127.0.0.1"]
    while not done():
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        node = _Service("supernode", folder.folder, f"127.0.0.1:{port}", None, [*options, f"--port={port}"])
        try:
            with _network_errors(), node:
                while not done():
                    _answer_one(node, answer)
                time.sleep(4 * POLL_SECONDS)  # for the last reply to leave
        except NetworkError as error:
            log.info("Connecting again: %s", error)
            time.sleep(RESTART_SECONDS)


def _answer_one(node: "_Service", answer: Callable[[Question], Reply]) -> None:
    with node.task(node.claim(TaskType.CLIENT_APP)) as client:
        try:
            message, context, _, _ = pull_task_input(client)
        except RuntimeError as error:  # the task is there a moment before its message
            raise NetworkError(str(error)) from error
        reply = answer(_read(message, Question))
        push_message(client, Message(_content(reply), reply_to=message), context)
        push_task_output(client, context, SubStatus.COMPLETED, "")


@contextmanager
def _network_errors() -> Iterator[None]:
    try:
        yield
    except (httpx.HTTPError, ObjectPullError, RunNotRunningException) as error:
        raise NetworkError(f"the connection through Flower broke: {error!r}") from error


class _ControlToken(NoOpControlAuthnPlugin):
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


class _Service:
    """A SuperLink or SuperNode process that ends with this one, and whose tasks only this one can claim."""

    def __init__(
        self, kind: str, folder: Path, address: str, certificate: bytes | None, options: list[str]
    ) -> None:
        self._kind, self._log_path = kind, folder / f"{kind}.log"
        self._endpoint = address, not certificate, certificate
        self.control_token = _ControlToken(secrets.token_hex(32))
        secret, secret_path = secrets.token_bytes(32), folder / f"{kind}.secret"
        write_atomically(secret_path, secret)
        command = [sys.executable, "-m", __name__, kind, str(os.getpid()), "--isolation=process", *options]
        with self._log_path.open("a") as output:
            self._process = subprocess.Popen(
                [*command, f"--superexec-auth-secret-file={secret_path}"],
                stdout=output,
                stderr=output,
                env=os.environ
                | {"FLWR_HOME": str(folder / "flower"), _TOKEN_VARIABLE: self.control_token.text},
            )
        signer = SuperExecAuthHttpInterceptor(
            master_secret=secret, protected_methods={"/flwr.proto.Runtime/AcquireTask"}
        )
        self._client = RuntimeHttpClient.from_server_address(*self._endpoint, [signer])

    def __enter__(self) -> "_Service":
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()
        self._process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(10)
        self._process.kill()
        self._process.wait()

    def once_up(self, call: Callable[..., T], request: object) -> T:
        deadline = time.monotonic() + SILENCE_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                return call(request)
            time.sleep(POLL_SECONDS)
        raise NetworkError(f"Flower's {self._kind} does not answer; {self._log_path} says why")

    def claim(self, task_type: str) -> str:
        """Wait for a task, and return its token."""
        request = AcquireTaskRequest(supported_task_types=[task_type])
        while not (token := self.once_up(self._client.AcquireTask, request).token):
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


def _content(value: Question | Reply) -> RecordDict:
    """As an array, which Flower sends in chunks."""
    return RecordDict({"deckg": ArrayRecord({"bytes": Array(np.frombuffer(wire.encode(value), np.uint8))})})


def _read(message: Message, kind: type[T]) -> T:
    try:
        data = message.content.array_records["deckg"]["bytes"].numpy()
    except (KeyError, ValueError, TypeError) as error:
        raise ProtocolError("a message came that is not DecKG's") from error
    return wire.decode(data.data, kind)


if __name__ == "__main__":
    kind = sys.argv.pop(1)
    start_parent_process_monitor(int(sys.argv.pop(1)))
    program = vars(import_module(f"flwr.{kind}.cli.flower_{kind}"))
    if kind == "superlink":
        program["load_control_authn_plugin"] = lambda: _ControlToken(os.environ[_TOKEN_VARIABLE])
    program[f"flower_{kind}"]()
