"""Segmentation of a handwritten number into characters.

The input is a list of `marks`: pen strokes, or the connected `components` of an image. `lines` assigns them to lines
of text, and `grouping` finds the partition of each line that a classifier is most confident of. `punctuation` detects
signs and decimal points, `form_lines` detaches digits from a printed line, and `clutter` discards marks that are not
writing. `segmenter` combines these steps.
"""
