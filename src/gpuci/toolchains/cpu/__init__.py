"""Builds CUDA and HIP source for the CPU."""
