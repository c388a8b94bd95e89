"""Image data: decoding of files, pixel ranges, and the correction of orientation, polarity and class names."""
