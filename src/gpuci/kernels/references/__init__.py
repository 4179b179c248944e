"""Reference functions, which say what a kernel's outputs should be."""
