"""Stateless array kernels. Each computes a short formula, given in its docstring, in the fastest way found.

Arguments and results are batch-first, in any memory order. `memory_order.py` describes the order that is fastest.
"""
