"""Persistence: run files, the run store, and the user's drawings, symbols, points and costs."""
