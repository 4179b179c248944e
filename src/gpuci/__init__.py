"""Continuous integration for GPU code.

The public interface is the command, its config, its result file and the macros of gpuci.h.
Every Python module in this package is internal.
"""

__version__ = "0.2.0"
