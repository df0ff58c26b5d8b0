"""`python -m deckg_export` writes the SDK's ONNX models anew. Run it after changing `models.py`."""

from pathlib import Path

import deckg
from deckg_export.to_onnx import export_models

export_models(Path(deckg.__file__).with_name("models"))
