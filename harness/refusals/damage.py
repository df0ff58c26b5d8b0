"""Ways to spoil a message, a pack or a sub-graph."""

import hashlib
import math
import random
import zlib
from dataclasses import replace

import msgspec
import numpy as np
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from onnx import ModelProto, TensorProto, helper, numpy_helper

from deckg import wire
from deckg.pack.format import MAGIC, seal
from deckg_export.subgraph import fill_template, make_template
from harness.circles import public


def malformed(message, limit, depth):
    """(kind, body) for bodies within `limit` bytes that are no message of this type."""
    body, rng = wire.encode(message), random.Random(0)
    for length in rng.sample(range(len(body)), min(depth, len(body))):
        yield "truncated", body[:length]
    yield "malformed", body + b"\0"
    yield "malformed", wire.encode([message])
    yield "deeply nested", b"\x81\xa1x" + b"\x91" * (limit - 3)
    for path in _sample(list(_paths(msgspec.msgpack.decode(body))), 2 * depth):
        yield "non-finite", changed(message, path, math.nan)
        yield "swelling", changed(message, path, swelling(limit - len(body)))
        yield "swelling", changed(message, path, msgspec.Raw(b"\xdd\xff\xff\xff\xff"))


def swelling(size):
    """Empty maps, which take one byte each to send and 72 to hold."""
    count = size - 8
    return msgspec.Raw(b"\xdd" + count.to_bytes(4) + b"\x80" * count)


def changed(message, path, value):
    """The encoded message, with `value` at `path`."""
    tree = branch = msgspec.msgpack.decode(wire.encode(message))
    for key in path[:-1]:
        branch = branch[key]
    branch[path[-1]] = value
    return wire.encode(tree)


def _paths(tree, path=()):
    for key, branch in tree.items():
        yield from _paths(branch, (*path, key)) if isinstance(branch, dict) else [(*path, key)]


def _sample(items, count):
    return items[:: -(-len(items) // count) or 1]


def flipped(data, depth):
    """Copies with one bit changed."""
    for bit in random.Random(0).sample(range(8 * len(data)), depth):
        yield data[: bit // 8] + bytes([data[bit // 8] ^ 1 << bit % 8]) + data[bit // 8 + 1 :]


def tampered(message, fields, depth):
    for field in fields:
        for value in flipped(getattr(message, field), depth):
            yield "tampered", changed(message, [field], value)


def signed_pack(key, version, body):
    """A pack with a true signature on any compressed body."""
    signature = wire.sign(key, "pack", wire.encode((2, version, hashlib.sha256(body).digest())))
    envelope = {"format": 2, "version": version, "signer": public(key), "signature": signature, "body": body}
    return MAGIC + wire.encode(envelope)


def deflated(head, filler, mebibytes):
    """`head`, and then so much of one byte, compressed a thousandfold without the work of it."""
    deflater = zlib.compressobj()
    start = deflater.compress(head) + deflater.flush(zlib.Z_FULL_FLUSH)
    block = deflater.compress(chunk := filler * (1 << 20)) + deflater.flush(zlib.Z_FULL_FLUSH)
    checksum = zlib.adler32(head)
    for _ in range(mebibytes):
        checksum = zlib.adler32(chunk, checksum)
    return start + block * mebibytes + deflater.flush()[:-4] + checksum.to_bytes(4)


def forged_packs(key, pack, depth):
    """What anyone can pass off as the successor of `pack`."""
    newer = replace(pack, version=pack.version + 1)
    whole = seal(newer, key)
    yield from (("tampered", data) for data in flipped(whole, depth))
    yield from (("truncated", whole[:length]) for length in random.Random(0).sample(range(len(whole)), depth))
    yield "replayed", seal(replace(pack, version=pack.version - 1), key)
    yield "stranger", seal(newer, Ed25519PrivateKey.generate())
    yield "deeply nested", MAGIC + b"\x81\xa1x" + b"\x91" * 1_000_000
    yield "swelling", signed_pack(Ed25519PrivateKey.generate(), newer.version, deflated(b"", b"\0", 300))


def signed_nonsense(key, pack):
    """What only the holder of `key` can."""
    newer = replace(pack, version=pack.version + 1)
    contents, catalogue = wire.encode(newer), pack.catalogue
    maps = b"\x81\xaaembeddings\xdd" + (8 << 20).to_bytes(4)
    for kind, body in [
        ("swelling", deflated(b"", b"\0", 1100)),
        ("swelling", deflated(b"\x81\xa4city\xdb" + (300 << 20).to_bytes(4), b"a", 300)),
        ("swelling", deflated(maps, b"\x80", 8)),
        ("deeply nested", deflated(b"\x81\xa1x", b"\x91", 1)),
        ("truncated", zlib.compress(contents)[:-9]),
        ("truncated", zlib.compress(contents[:-9])),
        ("replayed", zlib.compress(wire.encode(pack))),
        ("non-finite", zlib.compress(changed(newer, ["catalogue", "featured"], catalogue.featured * np.nan))),
        ("non-finite", zlib.compress(changed(newer, ["catalogue", "lat"], catalogue.lat + np.inf))),
        ("malformed", zlib.compress(changed(newer, ["embeddings"], pack.embeddings[:, :0]))),
        (
            "malformed",
            zlib.compress(changed(newer, ["catalogue", "ids", "data"], b"\xff\0" * len(catalogue))),
        ),
        ("malformed", zlib.compress(changed(newer, ["catalogue", "zone"], "Nowhere"))),
    ]:
        yield kind, signed_pack(key, newer.version, body)


def subgraph(pack, scale=None):
    """A true one, unless its embeddings get another `scale`."""
    rows = pack.catalogue.attribute_keys[1:4], pack.embeddings[-3:], np.zeros((3, 1))
    model = ModelProto.FromString(fill_template(make_template(), *rows))
    if scale is not None:
        model.graph.initializer[0].CopyFrom(numpy_helper.from_array(np.array(scale, np.float32), "scale"))
    return model.SerializeToString()


def bad_subgraphs(pack):
    def with_triples_from(nodes, **constants):
        model = ModelProto.FromString(subgraph(pack))
        del model.graph.node[2]
        model.graph.node.extend(nodes)
        model.graph.initializer.extend(numpy_helper.from_array(a, name) for name, a in constants.items())
        return model.SerializeToString()

    def values(*names):
        kinds = {"turn": TensorProto.INT64, "go": TensorProto.BOOL, "rows": TensorProto.INT32}
        return [helper.make_tensor_value_info(name, kinds[name.strip("_")], None) for name in names]

    zeros = np.zeros((3, 1), np.int32)
    copies = [helper.make_node("Identity", [name], [f"{name}_"]) for name in ("go", "rows")]
    body = helper.make_graph(copies, "again", values("turn", "go", "rows"), values("go_", "rows_"))
    loop = helper.make_node("Loop", ["turns", "", "zeros"], ["triples"], body=body)
    expand = helper.make_node("Expand", ["zeros", "shape"], ["triples"])
    yield "truncated", subgraph(pack)[:-9]
    yield "non-finite", subgraph(pack, math.nan)
    yield "non-finite", subgraph(pack, 1e36)  # finite until it is squared
    yield "swelling", with_triples_from([expand], zeros=zeros, shape=np.array([3, 4_000_000]))
    yield "swelling", with_triples_from([loop], zeros=zeros, turns=np.array(2**62))
