"""Rewrites preprocessed CUDA and HIP as C++ for the cpu target."""
