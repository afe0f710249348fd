"""SAM 2.1 on ONNX Runtime: it outlines objects, and follows them through a take."""
