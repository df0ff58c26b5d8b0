"""schemathesis makes right and wrong requests from the OpenAPI document, and checks the replies by it."""

import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode, checks

from deckg import Device
from deckg.api import Site, serve
from deckg.api.operations import OPERATIONS
from deckg.net import limits
from deckg.net.background import BackgroundService
from deckg_server.city import City
from tests.sdk.api.calling import admission

# `join` would call whatever address is made up, and each import starts a process. Other tests cover them.
NAMES = sorted({"connect", *(operation.name for operation in OPERATIONS)} - {"join", "import_history"})
CHECKS = [
    checks.not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
# Made-up text names no place, and only a call that succeeds shows whether its reply is as described.
MEANT = {
    "place_id": "p1",
    "place": "p2",
    "text": "cafe",
    "query": "cafe",
    "name": "Kiosk",
    "position": [59.0, 20.0],
}


@pytest.fixture(scope="module")
def served(_city_folder, tmp_path_factory):
    with Device(tmp_path_factory.mktemp("home")) as device, pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "BURST", 10**6)
        device.install(City(_city_folder).pack_path)
        (
            device.check_in("p3"),
            device.check_in(position=device.place("p4").position),
            device.save("p5", "note"),
        )
        service = BackgroundService(lambda: serve(device, Site(port=0)))
        base = f"{service.started.result()}api/v1"
        with requests.Session() as session:
            session.trust_env = False  # no proxy
            token = session.post(f"{base}/connect", json={"code": admission(device, "fuzzer")["code"]}).json()
            session.headers["Authorization"] = f"Bearer {token['token']}"
            schema = schemathesis.openapi.from_dict(session.get(f"{base}/openapi.json").json())
            yield schema, {"base_url": base, "session": session}
        service.stop().result()


def test_the_document_is_valid_openapi(served):
    served[0].validate()


@pytest.mark.parametrize("name", NAMES)
def test_replies_are_as_the_document_says(served, name):
    schema, where = served
    operation = schema[f"/{name}"]["POST"]

    @settings(max_examples=8, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(st.one_of(operation.as_strategy(generation_mode=mode) for mode in GenerationMode))
    def call(case):
        case.call_and_validate(checks=CHECKS, **where)

    call()
    if fields := next((one.arguments.__struct_fields__ for one in OPERATIONS if one.name == name), None):
        meant = operation.Case(body={field: MEANT[field] for field in fields if field in MEANT})
        meant.call_and_validate(checks=CHECKS, **where)
