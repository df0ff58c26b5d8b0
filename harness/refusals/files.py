"""Bad packs given to `deckg install`. A first pack may be signed by anyone."""

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from deckg.pack.format import MAGIC, MAX_PACK_BYTES
from harness.refusals import damage
from harness.refusals.rig import PATIENCE, Process, unchanged


def installed(rig):
    path, blank, joined = rig.folder / "offered.pack", rig.blank(), rig.joined()

    def refuses(device, kind):
        folder = device.home
        with unchanged(folder), rig.record.timing(kind, "deckg install"):
            process = Process("deckg", folder, ["--home", folder, "install", path])
            try:
                assert process.popen.wait(PATIENCE) == 1, f"a pack that is {kind} was installed"
            finally:
                process.popen.kill()
        assert process.said(r"\AError: .*\n\Z")

    nonsense = list(damage.signed_nonsense(Ed25519PrivateKey.generate(), rig.pack))
    cases = [(blank, *case) for case in nonsense]
    cases += [(joined, *case) for case in damage.forged_packs(rig.key, rig.pack, 1)]
    for device, kind, data in cases[: 2 * rig.depth]:
        path.write_bytes(data)
        refuses(device, kind)
    with path.open("wb") as file:
        file.write(MAGIC)
        file.truncate(MAX_PACK_BYTES + 1)
    refuses(joined, "oversized")
    blank.install(rig.city.pack_path)
    assert len(blank.recommend(3)) == len(joined.recommend(3)) == 3
