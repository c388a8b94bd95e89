"""Behaviour that is added to the trainer: evaluation, early stopping, overrides and interactive control."""
