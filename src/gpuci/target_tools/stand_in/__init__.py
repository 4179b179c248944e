"""The programs of the stand-in toolkit: an nvcc and a hipcc that build for the CPU."""
