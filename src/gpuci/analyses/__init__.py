"""What gpuci looks for in a program, beyond its exit code."""
