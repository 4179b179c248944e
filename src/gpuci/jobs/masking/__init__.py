"""Finds secrets in what a job prints and leaves, however they are spelled."""
