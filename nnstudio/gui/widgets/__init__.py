"""Reusable widgets, which do not depend on the application's state, runs or files."""
