import asyncio
import socket
import ssl
from datetime import UTC, datetime, timedelta

import aiohttp
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from msgspec.structs import replace

from deckg.api import Site, serve, serving
from deckg.api.authority import Authority
from deckg.errors import InputError
from tests.sdk.api.calling import Caller, admission, command

NOW = datetime.now(UTC)
NAMES = ("pi.local", "127.0.0.1")


def trusting(root):
    """With the checks that Python 3.13 turns on."""
    context = ssl.create_default_context(cadata=root.decode())
    context.verify_flags |= ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
    return context


def save(authority, folder):
    (folder / "chain.pem").write_bytes(authority.server + authority.issuer)
    (folder / "key.pem").write_bytes(authority.server_key)
    return {"certificate": folder / "chain.pem", "key": folder / "key.pem"}


def validity(authority):
    certificate = x509.load_pem_x509_certificate(authority.server)
    return certificate.not_valid_before_utc, certificate.not_valid_after_utc


async def shake_hands(url, root, name):
    port = int(url.rpartition(":")[2].strip("/"))
    _, writer = await asyncio.open_connection("127.0.0.1", port, ssl=trusting(root), server_hostname=name)
    writer.close()


def test_only_loopback_goes_without_tls(monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "Kitchen_Pi.lan")
    assert Site().public_url(1) == "http://127.0.0.1:1/"
    assert Site("0.0.0.0").public_url(1) == "https://kitchen-pi.local:1/"
    assert Site("192.0.2.7").public_url(1) == "https://192.0.2.7:1/"
    assert Site("192.0.2.7", url="https://pi.example/deckg").has_tls


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--host", "pi.local"], "IPv4 address"),
        (["--name", "*.example"], "a name must be"),
        (["--url", "http://pi.example"], "the URL must be"),
        (["--key", "key.pem"], "needs its certificate"),
        (["--certificate", "chain.pem"], "give the --name"),
    ],
)
def test_a_wrong_flag_is_named(device, flags, words):
    assert words in command(device, "serve", *flags).output


async def test_a_phone_trusts_the_device_as_connect_says_and_after_a_restart(device):
    async with serve(device, Site(port=0, names=NAMES[::-1])) as url:
        given = admission(device, "phone")
        async with Caller(url, ssl=False) as wary:
            root = x509.load_der_x509_certificate((await wary.request("GET", given["authority"])).body)
        assert root.fingerprint(hashes.SHA256()) == bytes.fromhex(given["fingerprint"])
        pem = (device.home / "authority.crt").read_bytes()
        assert x509.load_pem_x509_certificate(pem) == root
        async with Caller(url, ssl=trusting(pem)) as phone:
            phone.token = (await phone("connect", code=given["code"]))["token"]
        async with Caller(url.replace("https", "http"), phone.token) as plain:
            with pytest.raises(aiohttp.ClientError):
                await plain("status")
    async with serve(device, Site(port=0, names=("a-slip.local",))):
        pass
    async with serve(device, Site(port=0, names=NAMES[::-1])) as url:
        await shake_hands(url, pem, "pi.local")
        async with Caller(url, phone.token, trusting(pem)) as phone:
            assert (await phone.post("status", headers={"Host": "pi.local"})).status == 200


@pytest.mark.parametrize("own", [("pi.local",), ("192.0.2.7",), ("pi.local", "192.0.2.7")])
@pytest.mark.parametrize("other", ["bank.example", "192.0.2.8", "2001:db8::1"])
async def test_the_kept_key_can_vouch_for_no_other_name(device, tmp_path, own, other):
    misused = replace(Authority.create(own), names=(other,)).renewed(NOW)
    async with serve(device, Site(port=0, names=own, **save(misused, tmp_path))) as url:
        with pytest.raises(ssl.SSLCertVerificationError, match="subtree violation"):
            await shake_hands(url, misused.root, other)


def test_the_certificate_is_short_enough_for_apple_and_follows_the_clock():
    unset = datetime(1970, 1, 1, tzinfo=UTC)
    current = Authority.create(NAMES).renewed(unset).renewed(NOW + timedelta(days=1_000)).renewed(NOW)
    start, end = validity(current)
    assert start < NOW - timedelta(days=1) < NOW + timedelta(days=700) < end <= start + timedelta(days=825)
    assert current.renewed(unset) == current.renewed(NOW + timedelta(days=1)) == current
    assert validity(current.renewed(NOW + timedelta(days=400)))[1] > end


async def test_the_owners_certificate_is_used_and_its_renewal_is_noticed(device, tmp_path, monkeypatch):
    monkeypatch.setattr(serving, "RENEW_SECONDS", 0.01)
    old, new = (Authority.create(NAMES).renewed(NOW) for _ in range(2))
    async with serve(device, Site(port=0, names=NAMES, **save(old, tmp_path))) as url, asyncio.timeout(30):
        assert admission(device, "phone")["authority"] is None
        await shake_hands(url, old.root, "pi.local")
        save(new, tmp_path)
        while await asyncio.gather(shake_hands(url, new.root, "pi.local"), return_exceptions=True) != [None]:
            pass


async def test_a_key_that_does_not_fit_is_refused(device, tmp_path):
    authority = Authority.create(NAMES).renewed(NOW)
    files = save(replace(authority, server_key=authority.issuer_key), tmp_path)
    with pytest.raises(InputError, match="belong together"):
        async with serve(device, Site(port=0, names=NAMES, **files)):
            pass


async def test_links_lead_to_the_owners_proxy(device):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    site = Site(port=port, url="https://home.example/deckg")
    async with serve(device, site), Caller(f"http://127.0.0.1:{port}/") as proxy:
        given = admission(device, "phone")
        assert given["link"] == f"https://home.example/deckg/#{given['code']}"
        passed_on = {"Host": "home.example", "Origin": "https://home.example"}
        assert (await proxy.post("connect", {"code": given["code"]}, headers=passed_on)).status == 200
