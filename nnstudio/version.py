"""The version, apart from `__init__.py` so that reading it depends on no other module."""

__version__ = "3.0.0"
