"""A member's end: a SuperNode that calls the coordinator."""

import logging
import socket
import time
from collections.abc import Callable

from flwr.app import Message
from flwr.common.constant import SubStatus
from flwr.supercore.constant import TaskType
from flwr.supernode.runtime.run_clientapp import pull_task_input, push_message, push_task_output

from deckg.errors import NetworkError
from deckg.files import write_atomically
from deckg_server.federation.folders.invitation import Invitation
from deckg_server.federation.folders.member import MemberFolder
from deckg_server.federation.rounds.messages import Question, Reply
from deckg_server.federation.transport.envelopes import enclose, enclosed
from deckg_server.federation.transport.process import (
    POLL_SECONDS,
    RESTART_SECONDS,
    FlowerProcess,
    network_errors,
)

log = logging.getLogger(__name__)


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
        node = FlowerProcess(
            "supernode", folder.folder, f"127.0.0.1:{port}", None, [*options, f"--port={port}"]
        )
        try:
            with network_errors(), node:
                while not done():
                    _answer_one(node, answer)
                time.sleep(4 * POLL_SECONDS)  # for the last reply to leave
        except NetworkError as error:
            log.info("Connecting again: %s", error)
            time.sleep(RESTART_SECONDS)


def _answer_one(node: FlowerProcess, answer: Callable[[Question], Reply]) -> None:
    with node.task(node.claim(TaskType.CLIENT_APP)) as client:
        try:
            message, context, _, _ = pull_task_input(client)
        except RuntimeError as error:  # the task is there a moment before its message
            raise NetworkError(str(error)) from error
        reply = answer(enclosed(message, Question))
        push_message(client, Message(enclose(reply), reply_to=message), context)
        push_task_output(client, context, SubStatus.COMPLETED, "")
