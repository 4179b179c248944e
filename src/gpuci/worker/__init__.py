"""The program that runs on a target: it stores files, runs commands and locks GPUs.

It is sent over the pipe, so it keeps to the standard library of Python 3.8, and it knows nothing
of compilers. docs/internals/architecture.md describes the protocol.
"""
