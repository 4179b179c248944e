"""Reads preprocessed CUDA: lists a file's kernels, and translates it to C++ for the cpu target.

It runs on the target beside the compiler, so it keeps to the standard library of Python 3.8.
"""
