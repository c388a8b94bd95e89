"""Lessons: their TOML schema, and the claims that their runs must confirm."""
