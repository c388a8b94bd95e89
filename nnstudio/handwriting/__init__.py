"""Conversion of pen strokes, scans and photos to images that follow a dataset's conventions, such as MNIST's.

`rendering` is the entry point for one character, and `segmentation` splits a number into characters. Modules that
import SciPy, which is slow to load, are imported only when the first image file is processed.
"""
