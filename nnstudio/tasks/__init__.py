"""What a model is trained to predict. A task owns the encoding of targets, the metrics and the decoding of outputs."""
