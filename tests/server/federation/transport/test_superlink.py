"""Each test that starts Flower runs again in a network namespace of its own."""

import os
import socket
import ssl
import subprocess
import sys
from types import SimpleNamespace

import httpx
import pytest

from deckg.errors import NotReadyError
from deckg_server.federation.folders.coordinator import CoordinatorFolder
from deckg_server.federation.folders.documents import read_document
from deckg_server.federation.folders.invitation import Card, Invitation
from deckg_server.federation.folders.member import MemberFolder
from deckg_server.federation.inputs.plan import ModelSettings, Privacy
from deckg_server.federation.transport import check_release, override
from deckg_server.federation.transport.superlink import superlink

ADDRESS = "127.0.0.1:9092"
ISOLATED = "unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"


def test_the_guard_in_a_network_namespace():
    if subprocess.run([*ISOLATED, "true"]).returncode:
        pytest.skip("needs a network namespace")
    command = [*ISOLATED, sys.executable, "-m", "pytest", "-q", f"{__file__}::TestInANamespace"]
    result = subprocess.run(command, env=os.environ | {"DECKG_ISOLATED": "1"}, capture_output=True, text=True)
    assert "2 passed" in result.stdout, result.stdout


class TestInANamespace:
    __test__ = "DECKG_ISOLATED" in os.environ

    @pytest.fixture
    def hub(self, fields, tmp_path):
        members, hub = [MemberFolder(tmp_path / name) for name in "abc"], CoordinatorFolder(tmp_path / "hub")
        for member in members:
            member.create(member.folder.name)
        cards = [read_document(member.card_path, Card) for member in members]
        hub.create(ADDRESS, cards, fields, Privacy(), None, ModelSettings())
        return hub

    def test_only_the_coordinator_controls_its_superlink(self, hub):
        invitation = read_document(hub.invitation_path, Invitation)
        with (
            superlink(hub, invitation, "127.0.0.1"),  # registers nodes and starts a run, with its token
            httpx.Client(
                base_url=f"https://{ADDRESS}/v1/control/",
                headers={"Content-Type": "application/protobuf"},
                verify=ssl.create_default_context(cadata=invitation.certificate),
                trust_env=False,
                timeout=60,
            ) as stranger,
        ):
            for call in ("list-runs", "start-run", "stop-run", "register-node", "unregister-node"):
                for headers in ({}, {"Authorization": "Bearer " + "0" * 64}):
                    assert stranger.post(call, headers=headers).status_code == 401, call

    def test_a_flower_that_ignores_the_guard_is_stopped(self, hub, monkeypatch):
        popen = subprocess.Popen

        def unguarded(command, **options):
            plain = "from flwr.superlink.cli import flower_superlink; flower_superlink()"
            return popen([sys.executable, "-c", plain, *command[command.index("superlink") + 1 :]], **options)

        monkeypatch.setattr(subprocess, "Popen", unguarded)
        invitation = read_document(hub.invitation_path, Invitation)
        with pytest.raises(NotReadyError, match="status 200"), superlink(hub, invitation, "127.0.0.1"):
            pass
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", 9092))


@pytest.mark.parametrize("release", ["1.41.0", "1.43.0", "1.420.0", "2.42.0"])
def test_another_release_of_flower_is_refused(release):
    with pytest.raises(NotReadyError, match=f"not {release}"):
        check_release(release)


def test_an_internal_that_flower_dropped_is_not_set_in_silence():
    with pytest.raises(NotReadyError, match="no max_time"):
        override(SimpleNamespace(max_seconds=None), "max_time", 1)
