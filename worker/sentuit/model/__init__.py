"""Text in, scores out: the tokenizer, the bundle, the variant detector and ONNX Runtime."""
