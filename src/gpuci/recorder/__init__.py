"""Sees each compile of a project's own build: caches it, and keeps its kernels' figures.

It runs on the target beside the build, so it keeps to the standard library of Python 3.8.
"""
