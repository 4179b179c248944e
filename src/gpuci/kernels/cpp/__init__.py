"""Kernels that are written in CUDA or HIP."""
