"""The Network page for a language model."""
