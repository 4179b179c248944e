"""The programs of the stand-in toolkit: an nvcc and a hipcc that build for the CPU.

They run on the target inside a project's build, so they keep to the standard library of Python 3.8.
"""
