"""Ways to get a machine: this one, one over SSH, or one from a cluster or a cloud."""
