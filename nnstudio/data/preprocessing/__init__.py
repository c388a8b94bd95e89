"""From the raw inputs of examples to the x of a model. A preprocessor is fitted on the training split."""
