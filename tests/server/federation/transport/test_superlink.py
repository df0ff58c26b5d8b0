import socket
import ssl

import httpx

from deckg_server.federation.folders.coordinator import CoordinatorFolder
from deckg_server.federation.folders.documents import read_document
from deckg_server.federation.folders.invitation import Card, Invitation
from deckg_server.federation.folders.member import MemberFolder
from deckg_server.federation.inputs.plan import ModelSettings, Privacy
from deckg_server.federation.transport import superlink as flower


def test_only_the_coordinator_controls_its_superlink(fields, tmp_path):
    members, hub = [MemberFolder(tmp_path / name) for name in "abc"], CoordinatorFolder(tmp_path / "hub")
    for member in members:
        member.create(member.folder.name)
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    cards = [read_document(member.card_path, Card) for member in members]
    hub.create(address, cards, fields, Privacy(), None, ModelSettings())
    invitation = read_document(hub.invitation_path, Invitation)

    with (
        flower.superlink(hub, invitation, "127.0.0.1"),  # registers nodes and starts a run, with its token
        httpx.Client(
            base_url=f"https://{address}/v1/control/",
            headers={"Content-Type": "application/protobuf"},
            verify=ssl.create_default_context(cadata=invitation.certificate),
            trust_env=False,
            timeout=60,
        ) as stranger,
    ):
        for call in ("list-runs", "start-run", "stop-run", "register-node", "unregister-node"):
            for headers in ({}, {"Authorization": "Bearer " + "0" * 64}):
                assert stranger.post(call, headers=headers).status_code == 401, call
