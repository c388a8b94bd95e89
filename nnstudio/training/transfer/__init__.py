"""Transfer learning: the weights of the frozen backbone, its cached features, and the head that trains on them."""
