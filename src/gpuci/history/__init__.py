"""What gpuci remembers of earlier runs."""
