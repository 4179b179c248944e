"""Files with no main(), whose kernels gpuci launches itself."""
