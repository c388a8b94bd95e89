"""The right-hand card, where a network is tried on one input. Each kind of input has a view, listed in `registry`."""
