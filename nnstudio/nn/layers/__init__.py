"""The layers. Each file shows its equations, and calls `functional/` for the array operations."""
