"""One training step on one example, one quantity at a time.

state         the parameters, the example and the optimizer before the step
step_trace    the values of the step, from the real layers, and finite differences that check them
rounding      filters that replace the rounding error of a cancelling sum by 0
calculations  each quantity's formula, and that formula with the values substituted
quantities    the quantities in the order of their computation, each with an explanation
"""
