"""Examples: reading them, preparing drawings and photos, and making more of them for training."""
