"""How to compile for the cpu target. `kernels:` and the stand-in toolkit both build this way."""
