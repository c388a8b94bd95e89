"""Runs in formats that other programs read. `formats.py` lists them."""
