"""Holds a cluster's or a cloud's machine for a run, and makes sure that it is released."""
