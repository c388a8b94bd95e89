"""The Map tab: examples in the first two principal components of a layer."""
