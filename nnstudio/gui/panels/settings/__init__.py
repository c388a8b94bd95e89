"""The Settings tab: the controls for the next run."""
