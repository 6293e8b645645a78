"""A finished run as one ONNX file. It needs the extra `onnx`. Start reading at `export.py`."""
