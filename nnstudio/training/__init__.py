"""Settings, the trainer and its callbacks, runs and sweeps."""
