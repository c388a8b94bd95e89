"""The Steps tab: one training step, one quantity at a time."""
