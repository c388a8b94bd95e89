"""The Network tab: a diagram of the active network, and an inspector for one unit."""
