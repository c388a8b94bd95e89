"""The input view for regression on one numeric feature: the points, the fitted curves and the hidden units."""
