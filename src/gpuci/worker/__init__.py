"""The program that runs on a target: it stores files, runs commands and locks GPUs.

The client sends this source over the pipe, so the worker uses only the standard library of Python
3.8. docs/internals/architecture.md describes the protocol.
"""
