"""The Layers tab: weights, gradient norms and saturation."""
