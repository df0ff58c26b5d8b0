"""The coordinator's end: a SuperLink that admits the plan's members."""

import hashlib
import logging
import math
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager

from flwr.app import Message
from flwr.cli.build import build_fab_from_files
from flwr.common.serde import run_from_proto
from flwr.proto.control_pb2 import RegisterNodeRequest, StartRunRequest
from flwr.proto.fab_pb2 import Fab
from flwr.proto.runtime_pb2 import PullTaskInputRequest
from flwr.serverapp import Grid
from flwr.supercore.constant import TaskType
from flwr.supercore.control.control_http_client import ControlHttpClient
from flwr.supercore.task_identity import TaskIdentity
from flwr.superlink.grid import HttpGrid

from deckg_server.federation.folders.coordinator import CoordinatorFolder
from deckg_server.federation.folders.invitation import Invitation, host_and_port
from deckg_server.federation.rounds.messages import Question, Reply
from deckg_server.federation.transport import override
from deckg_server.federation.transport.control import check_guard
from deckg_server.federation.transport.envelopes import enclose, enclosed
from deckg_server.federation.transport.process import (
    POLL_SECONDS,
    RESTART_SECONDS,
    SILENCE_SECONDS,
    FlowerProcess,
    network_errors,
)

RESEND_SECONDS = 60  # doubles with each try, as a member may be busy and not gone

_LOOPBACK = {"0.0.0.0": "127.0.0.1", "127.0.0.1": "127.0.0.1", "::": "[::1]", "::1": "[::1]"}
# Flower starts no run without an app. This one holds no code, and nothing loads it.
_EMPTY_APP = b"""
project = {name = "deckg", version = "1.0.0", description = "FedGRec", license = "Apache-2.0"}
tool.flwr.app = {publisher = "deckg", components = {serverapp = "none:app", clientapp = "none:app"}}
"""

log = logging.getLogger(__name__)


class MemberLinks:
    """The coordinator's line to the members' SuperNodes."""

    def __init__(self, grid: Grid, nodes: dict[str, int]) -> None:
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
                    message = Message(enclose(question), self._nodes[name], "train")
                    sent |= dict.fromkeys(self._grid.push_messages([message]), name)
                    due[name], pause[name] = now + pause[name], 2 * pause[name]
            for message in self._grid.pull_messages(list(sent)) if sent else ():
                name = sent.pop(message.metadata.reply_to_message_id)
                if message.has_error():
                    due[name] = now + RESTART_SECONDS
                elif waiting.pop(name, None):
                    yield enclosed(message, Reply)
            time.sleep(POLL_SECONDS)


@contextmanager
def superlink(folder: CoordinatorFolder, invitation: Invitation, host: str) -> Iterator[MemberLinks]:
    """Start a SuperLink on `host` that admits the plan's members, and a run on it."""
    port, certificate = host_and_port(invitation.address)[1], invitation.certificate.encode()
    address = f"{_LOOPBACK[host]}:{port}" if host in _LOOPBACK else invitation.address
    options = [f"--host={host}", f"--port={port}", "--enable-supernode-auth"]
    options += [f"--ssl-{name}={folder.certificate_path}" for name in ("certfile", "ca-certfile")]
    options += [f"--ssl-keyfile={folder.key_path}"]
    with network_errors(), ExitStack() as stack:
        service = stack.enter_context(
            FlowerProcess("superlink", folder.folder, address, certificate, options)
        )
        service.once_up(lambda: check_guard(address, invitation.certificate))
        control = ControlHttpClient.from_server_address(address, False, certificate, [service.control_token])
        stack.enter_context(control)
        nodes = {
            name: control.RegisterNode(RegisterNodeRequest(public_key=key.encode())).node_id
            for name, key in invitation.node_keys.items()
        }
        app = build_fab_from_files({"pyproject.toml": _EMPTY_APP})[0]
        control.StartRun(StartRunRequest(fab=Fab(hash_str=hashlib.sha256(app).hexdigest(), content=app)))
        token = service.claim(TaskType.SERVER_APP)
        task = stack.enter_context(service.task(token)).PullTaskInput(PullTaskInputRequest())
        TaskIdentity.task_id, TaskIdentity.run_id = task.task_id, task.run.run_id
        TaskIdentity.node_id = task.context.node_id
        grid = stack.enter_context(closing(HttpGrid(address, root_certificates=certificate, token=token)))
        override(grid._retry_invoker, "max_time", SILENCE_SECONDS)  # it would try for ever
        grid.set_run(run_from_proto(task.run))
        yield MemberLinks(grid, nodes)
