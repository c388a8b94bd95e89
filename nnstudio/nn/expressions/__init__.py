"""Typed formulas. Text is parsed into a tree of elementary operations, and is never run as code.

tree         the nodes, and their simplifying constructors
parser       from text to a tree, with the position of any error
derivatives  symbolic differentiation
formatting   from a tree to text
program      from trees to NumPy calls
loss         a `Loss` from an expression, accurate in saturation
activation   an `Activation` from an expression in z
"""
