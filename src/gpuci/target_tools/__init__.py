"""Reads what compilers make: lists kernels, translates them for the cpu target, finds device code.

It runs on the target beside the compiler, so it keeps to the standard library of Python 3.8.
"""
