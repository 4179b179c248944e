"""Publishes a result on GitHub, and is the inside of the Action."""
