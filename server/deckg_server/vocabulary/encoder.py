"""A sentence encoder of the sentence-transformers family, in its ONNX form."""

from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from onnxruntime import InferenceSession
from tokenizers import Padding, Tokenizer

from deckg.arrays import Floats
from deckg.errors import InputError

_FILES = ("onnx/model.onnx", "tokenizer.json")
_BATCH = 256


class Encoder:
    def __init__(self, model: str) -> None:
        """`model` is a folder, or a name on the Hugging Face Hub."""
        try:
            weights, pieces = (
                Path(model, name) if Path(model).is_dir() else Path(hf_hub_download(model, name))
                for name in _FILES
            )
            self._session = InferenceSession(weights.read_bytes())
            self._tokenizer = Tokenizer.from_str(pieces.read_text(encoding="utf-8")).compile()
        except (OSError, ValueError) as error:
            raise InputError(f"cannot load the encoder {model}: {error}") from None

    def words(self) -> list[str]:
        """Those that are common enough for the encoder to know them whole."""
        pieces = self._tokenizer.get_vocab()
        return sorted(piece for piece in pieces if piece.isascii() and piece.isalpha() and len(piece) > 2)

    def __call__(self, texts: list[str]) -> Floats:
        """(n, d) unit vectors: the mean over each text's tokens."""
        means = []
        for start in range(0, len(texts), _BATCH):
            batch = self._tokenizer.encode_batch(texts[start : start + _BATCH], padding=Padding())
            ids, mask = np.array([(one.ids, one.attention_mask) for one in batch]).transpose(1, 0, 2)
            inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
            means.append((self._session.run(None, inputs)[0] * mask[:, :, None]).sum(axis=1))
        vectors = np.concatenate(means).astype(np.float32)
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
