"""This package deals and plays out rounds on integer masks, for `fast`, `env` and the house bots that search.

Its inner functions are plain Python that numba can compile: they use only numbers, tuples, and arrays that the caller
has made. They avoid `:=`, which numba 0.68 fails on. `kernel.py` runs them either way, with the same results. Importing
this package compiles nothing.
"""
