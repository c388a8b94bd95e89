"""The Errors tab: where a classifier fails."""
