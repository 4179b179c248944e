"""What gpuci reads from the project on disk: its files, their includes, and git."""
