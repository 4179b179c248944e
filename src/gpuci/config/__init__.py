"""gpuci.yml: its models, and errors that name the line."""
