"""The jobs of `kernels:`: each file is built for an architecture, or tested on a target."""
