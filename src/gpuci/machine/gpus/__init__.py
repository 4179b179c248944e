"""A machine's GPUs: finding, watching, tuning and sharing them."""
