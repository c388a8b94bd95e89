"""The input view for two numeric features: the decision boundary, and the points on it."""
