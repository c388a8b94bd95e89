"""Readers of data files and directories. `registry.read_data` selects the reader."""
