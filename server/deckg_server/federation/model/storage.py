"""A member's model as one zip file: `model.json`, the arrays that it names, and `network.onnx`."""

import io
import zlib
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import msgspec
import numpy as np

from deckg.arrays import Array
from deckg.errors import NotReadyError, StoreError
from deckg.files import replacing
from deckg_server.federation.inputs.plan import ModelSettings, Stars
from deckg_server.federation.inputs.visits import MemberVisits
from deckg_server.federation.network.relations import Relations
from deckg_server.federation.spectral.statistics import PlaceStatistics

FORMAT = 1
MODEL_FILE = "model.zip"

# zipfile reports a damaged entry's flags as a method that it lacks, or as a missing password.
_DAMAGE = BadZipFile, EOFError, KeyError, OSError, RuntimeError, ValueError, zlib.error


@dataclass(frozen=True, eq=False)
class StoredModel:
    settings: ModelSettings
    stars: Stars | None
    visits: MemberVisits
    statistics: PlaceStatistics
    relations: Relations
    has_network: bool


def write_model(folder: Path, model: StoredModel, network: bytes | None) -> None:
    """The folder's earlier model stays until this one is whole and on disk."""
    with replacing(folder / MODEL_FILE) as file, ZipFile(file, "w") as archive:

        def set_aside(array: Array) -> str:
            name = f"arrays/{len(archive.namelist())}.npy"
            with archive.open(name, "w", force_zip64=True) as entry:
                np.save(entry, np.asarray(array, order="C"), allow_pickle=False)
            return name

        archive.writestr("format", str(FORMAT))
        archive.writestr("model.json", msgspec.json.encode(model, enc_hook=set_aside))
        if network:
            archive.writestr("network.onnx", network)


def read_model(source: Path) -> tuple[StoredModel, bytes | None]:
    """`source` is the file, or its folder. The zip's checksums tell of any damage."""
    path = source if source.is_file() else source / MODEL_FILE
    remedy = "give the run's `deckg-server federate member` command again, which writes it"
    if not path.is_file():
        if inside := min(source.glob(f"*/{MODEL_FILE}"), default=None):
            raise NotReadyError(f"{source} holds no {MODEL_FILE}; name one member, such as {inside.parent}")
        raise NotReadyError(f"{source} holds no {MODEL_FILE}; if it is a member's folder, {remedy}")
    try:
        with ZipFile(path) as archive:

            def array(_: type, name: str) -> object:
                return np.load(io.BytesIO(archive.read(name)), allow_pickle=False)

            if (found := int(archive.read("format"))) > FORMAT:
                raise StoreError(f"{path} has format {found}, and this release reads {FORMAT}; upgrade DecKG")
            model = msgspec.json.decode(archive.read("model.json"), type=StoredModel, dec_hook=array)
            return model, archive.read("network.onnx") if model.has_network else None
    except PermissionError as error:
        raise StoreError(f"cannot read {path}: {error.strerror}") from error
    except _DAMAGE as error:
        raise StoreError(f"{path} is damaged, or is not a model ({error}); {remedy}") from error
