"""The torch models, their export to ONNX, and the making of packs."""
