"""`python -m deckg_export` writes the ONNX models anew. Run it after changing a torch model."""

from pathlib import Path

import deckg
from deckg_export.to_onnx import EXPORTS, GRAPH_EXPORTS, export_models

export_models(EXPORTS, Path(deckg.__file__).with_name("models"))
export_models(GRAPH_EXPORTS, Path(__file__).with_name("graph_models"))
