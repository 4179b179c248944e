"""Compares a launch's outputs with its reference, in a process of its own on gpuci's machine.

gpuci itself imports only `messages`, so it loads neither NumPy nor the user's code.
"""
